final class Rewrite extends Workload {
    private static final int ACCOUNTS = 600000, STEPS = 8000000;
    private static final int HOT_SET_DIVISOR = 256, DRIFT_STEPS = 64, RANDOM_ACCESS_EVERY = 16;

    private static final class Account {
        Box balance;
        Account partner = this;

        Account(Box balance) {
            this.balance = balance;
        }
    }

    private static final class Box {
        final long number;

        Box(long number) {
            this.number = number;
        }
    }

    @Override
    long run() {
        Account[] accounts = new Account[scaleCount(ACCOUNTS)];
        for (int i = 0; i < accounts.length; i++)
            accounts[i] = new Account(new Box(i));
        int hotCount = accounts.length / HOT_SET_DIVISOR;
        Random random = new Random(1);
        long checksum = 0;
        int previous = 0;
        for (int step = scaleCount(STEPS); step > 0; step--) {
            int index = step % RANDOM_ACCESS_EVERY != 0
                ? step / DRIFT_STEPS + random.nextBelow(hotCount)
                : random.nextBelow(accounts.length);
            Account holder = accounts[index];
            Box balance = new Box(holder.balance.number + step);
            checksum = mixChecksum(checksum, holder.partner.balance.number);
            holder.balance = balance;
            holder.partner = accounts[previous];
            previous = index;
        }
        return checksum;
    }
}

/* The adaptive policy decides by measured times. A virtual clock makes its decisions independent of
 * the machine's speed and load. */
#pragma once

/* From now on, the monotonic clock of this process advances by a fixed step each time that it is
 * read, and not otherwise. It suits only tests that have no timed wait. */
void use_virtual_clock(void);

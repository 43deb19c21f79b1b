/* Prints the tables at the end of doc/flags.md. */
#include <stdio.h>
#include <string.h>

#include <tenure.h>

static void print_cell(const char *text)
{
    putchar(' ');
    for (; *text; text++) {
        if (strchr("*<|", *text))
            putchar('\\');
        putchar(*text);
    }
    fputs(" |", stdout);
}

int main(void)
{
    const char *group = NULL;
    tn_flag_info flag;
    for (size_t i = 0; tn_flag_describe(i, &flag); i++) {
        if (flag.group != group)
            printf("\n### %s\n\n| Flag | Default | Range | Meaning |\n|---|---|---|---|\n",
                   flag.group);
        group = flag.group;
        printf("| `%s` |", flag.usage);
        print_cell(flag.default_value);
        print_cell(flag.range);
        print_cell(flag.meaning);
        putchar('\n');
    }
    return fflush(stdout) != 0;
}

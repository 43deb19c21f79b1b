// An expression tree in C++, with virtual functions and a std::string, in either reference mode.
#include <cstdio>
#include <string>

#include <tenure.hpp>

using tenure::ref;

struct expression {
    virtual std::string format() const = 0;
};

// Trivially destructible, so it moves.
struct sum : expression {
    sum(ref<expression> first, ref<expression> second) : left(first), right(second) {}
    std::string format() const override
    {
        return "(" + left->format() + " + " + right->format() + ")";
    }
    ref<expression> left, right;
};

// A std::string may point into itself, so this never moves. Its destructor runs when it dies.
struct variable : expression {
    explicit variable(const char *text) : name(text) {}
    std::string format() const override { return name; }
    std::string name;
};

int main()
try {
    tenure::heap heap;
    tenure::attachment thread(heap);
    auto variable_class = tenure::define_class<variable>(thread, "variable");
    auto sum_class =
        tenure::define_class<sum>(thread, "sum", {{"left", &sum::left}, {"right", &sum::right}});

    tenure::root<variable> x(thread, tenure::make(thread, variable_class, "x"));
    tenure::root<sum> tree(thread, tenure::make(thread, sum_class, x, x));
    tree = tenure::make(thread, sum_class, tree, nullptr);
    tenure::store(thread, tree, &sum::right, tenure::make(thread, variable_class, "y"));

    tn_collect(thread, TN_COLLECT_FULL);
    std::puts(tree->format().c_str());
} catch (const tenure::error &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}

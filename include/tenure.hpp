// Tenure for C++11 and later: RAII owners, typed references and typed construction.
//
// The contracts of <tenure.h> apply, and each owner converts to the C type that it holds. A failed
// call throws tenure::error; under -fno-exceptions it prints the message and aborts.
#ifndef TENURE_HPP
#define TENURE_HPP

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <initializer_list>
#include <memory>
#include <new>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include <tenure.h>

namespace tenure
{

class error : public std::runtime_error
{
public:
    explicit error(const tn_error &cause) : std::runtime_error(cause.message), status_(cause.status)
    {
    }
    tn_status get_status() const noexcept { return status_; }

private:
    tn_status status_;
};

// Whether a T stays valid when its bytes are copied to another address, and no constructor runs.
// If not, make() allocates it with tn_new_fixed(). Specialize this to let such a class move.
template <class T> struct is_relocatable : std::is_trivially_destructible<T> {
};

// Code for the two reference modes has distinct symbols, so that one program can contain both.
#ifdef TN_USE_HANDLES
inline namespace handle_mode
#else
inline namespace direct_mode
#endif
{

template <class T> class ref;
template <class T> class root;

namespace detail
{

[[noreturn]] inline void throw_error(const tn_error &cause)
{
#ifdef __cpp_exceptions
    throw error(cause);
#else
    std::fprintf(stderr, "tenure: %s\n", cause.message);
    std::abort();
#endif
}

template <class Result> Result check_result(tn_thread *thread, Result result)
{
    if (!result)
        throw_error(*tn_last_error(thread));
    return result;
}

// In the Itanium ABI, a pointer to a data member is the member's offset. Unlike offsetof, that
// holds for classes with vtables.
template <class T, class Member> size_t get_member_offset(Member T::*member) noexcept
{
    size_t offset;
    static_assert(sizeof member == sizeof offset, "a member pointer must be an offset");
    std::memcpy(&offset, &member, sizeof offset);
    return offset;
}

// A reference is the object's start, so it can refer only to a base at offset 0. The test folds to
// a constant, and a virtual base does not compile.
template <class Base, class Derived> void check_base_offset()
{
    char Base::*first_byte;
    std::memset(&first_byte, 0, sizeof first_byte);
    if (get_member_offset<Derived, char>(first_byte) != 0)
        throw_error({TN_BAD_ARGUMENT, "tenure: the base class is not at offset 0 of the object"});
}

template <class Base, class Derived>
using require_base = typename std::enable_if<std::is_base_of<Base, Derived>::value>::type;

// Excludes a parameter from template argument deduction.
template <class T> using non_deduced = typename std::enable_if<true, T>::type;

// A local root for one slot, linked as TN_ROOT links one.
class root_link
{
public:
    root_link(tn_thread *thread, void *slot, unsigned kind) noexcept
        : scope_(tn_root_link_in(thread, &link_, slot, kind))
    {
    }
    root_link(const root_link &) = delete;
    root_link &operator=(const root_link &) = delete;
    ~root_link() { tn_root_link_out(&scope_); }

private:
    tn_root_link link_;
    tn_root_scope scope_;
};

} // namespace detail

// ---- Heaps and threads ----

class heap
{
public:
    explicit heap(const tn_config &config = tn_config()) : heap_(nullptr, tn_heap_destroy)
    {
        tn_error cause;
        heap_.reset(tn_heap_create(&config, &cause));
        if (!heap_)
            detail::throw_error(cause);
    }
    operator tn_heap *() const noexcept { return heap_.get(); }

private:
    std::unique_ptr<tn_heap, void (*)(tn_heap *)> heap_;
};

// Attaches the calling thread. It must be destroyed before its heap.
class attachment
{
public:
    explicit attachment(tn_heap *target) : thread_(tn_attach(target), tn_detach)
    {
        detail::check_result(nullptr, thread_.get());
    }
    operator tn_thread *() const noexcept { return thread_.get(); }

private:
    std::unique_ptr<tn_thread, void (*)(tn_thread *)> thread_;
};

// Blocks the thread until the end of the scope. May collect. Throws with scan_stacks.
class blocked_scope
{
public:
    explicit blocked_scope(tn_thread *thread) : thread_(thread)
    {
        detail::check_result(thread, tn_block_begin(thread));
    }
    blocked_scope(const blocked_scope &) = delete;
    blocked_scope &operator=(const blocked_scope &) = delete;
    ~blocked_scope() { tn_block_end(thread_); }

private:
    tn_thread *thread_;
};

// Calls function() through tn_blocking(), which also suits scan_stacks. May collect. An exception
// is rethrown once the thread is running again.
template <class Function> void run_blocked(tn_thread *thread, Function function)
{
    struct blocked_call {
        Function &function;
        std::exception_ptr exception;
    } call = {function, nullptr};
    detail::check_result(thread,
                         tn_blocking(
                             thread,
                             [](void *context) -> void * {
                                 blocked_call &self = *static_cast<blocked_call *>(context);
#ifdef __cpp_exceptions
                                 try {
                                     self.function();
                                 } catch (...) {
                                     self.exception = std::current_exception();
                                     if (!self.exception) // The forced unwinding of pthread_exit()
                                                          // or a cancellation.
                                         throw;
                                 }
#else
                                 self.function();
#endif
                                 return context;
                             },
                             &call));
    if (call.exception)
        std::rethrow_exception(call.exception);
}

// ---- References and roots ----

// A reference to a T, in either mode. It is not a root.
template <class T> class ref
{
public:
    ref(std::nullptr_t = nullptr) noexcept : reference_(nullptr) {}
    explicit ref(void *reference) noexcept : reference_(reference) {}
    template <class Derived, class = detail::require_base<T, Derived>>
    ref(const ref<Derived> &other) : reference_(other.get())
    {
        detail::check_base_offset<T, Derived>();
    }

    void *get() const noexcept { return reference_; } // for the C API
    explicit operator bool() const noexcept { return reference_ != nullptr; }

    // The object's address is valid until the next call that may collect.
    T *operator->() const noexcept { return static_cast<T *>(tn_deref(reference_)); }
    T &operator*() const noexcept { return *operator->(); }

    friend bool operator==(const ref &a, const ref &b) noexcept { return a.get() == b.get(); }
    friend bool operator!=(const ref &a, const ref &b) noexcept { return a.get() != b.get(); }

private:
    friend class root<T>;
    void *reference_;
};

// A local variable that is a root. Roots must be destroyed in reverse order of construction.
template <class T> class root : public ref<T>
{
public:
    explicit root(tn_thread *thread, ref<T> initial = nullptr) noexcept
        : ref<T>(initial), link_(thread, &this->reference_, 0)
    {
    }
    root &operator=(const root &other) noexcept { return *this = ref<T>(other); }
    root &operator=(ref<T> other) noexcept
    {
        this->reference_ = other.get();
        return *this;
    }
    static void *operator new(size_t) = delete;

private:
    detail::root_link link_;
};

// The same for a tagged value.
class value_root
{
public:
    value_root(tn_thread *thread, tn_value initial) noexcept
        : value_(initial), link_(thread, &value_, TN_VALUE_SLOT)
    {
    }
    value_root &operator=(const value_root &other) noexcept { return *this = other.value_; }
    value_root &operator=(tn_value other) noexcept
    {
        value_ = other;
        return *this;
    }
    operator tn_value() const noexcept { return value_; }
    static void *operator new(size_t) = delete;

private:
    tn_value value_;
    detail::root_link link_;
};

// A movable root with any lifetime. It must be destroyed on `thread`, while that is attached.
template <class T> class global
{
public:
    explicit global(tn_thread *thread, ref<T> initial = nullptr)
        : slot_(detail::check_result(thread, tn_global_new(thread, initial.get())), deleter{thread})
    {
    }
    ref<T> get() const noexcept { return ref<T>(*slot_); }
    void set(ref<T> other) noexcept { *slot_ = other.get(); }
    T *operator->() const noexcept { return get().operator->(); }

private:
    struct deleter {
        tn_thread *thread;
        void operator()(void **slot) const noexcept { tn_global_free(thread, slot); }
    };
    std::unique_ptr<void *, deleter> slot_;
};

// Keeps an object alive and at one address. Movable, and destroyed as a global is.
template <class T> class pin
{
public:
    pin(tn_thread *thread, ref<T> object) : reference_(nullptr, deleter{thread})
    {
        detail::check_result(thread, tn_pin(thread, object.get()));
        reference_.reset(object.get());
    }
    ref<T> get() const noexcept { return ref<T>(reference_.get()); }
    T *operator->() const noexcept { return get().operator->(); }

private:
    struct deleter {
        tn_thread *thread;
        void operator()(void *reference) const noexcept { tn_unpin(thread, reference); }
    };
    std::unique_ptr<void, deleter> reference_;
};

// ---- Classes ----

// The object that make_array() returns. Its elements follow it, and are written by store().
template <class Element> class array
{
public:
    array(const array &) = delete;
    array &operator=(const array &) = delete;
    size_t size() const noexcept { return length_; }
    Element *begin() noexcept { return reinterpret_cast<Element *>(this + 1); }
    Element *end() noexcept { return begin() + length_; }
    Element &operator[](size_t index) noexcept { return begin()[index]; }

private:
    size_t length_;
};

namespace detail
{

template <class Member> struct field_kind {
    static_assert(std::is_arithmetic<Member>::value || std::is_enum<Member>::value,
                  "the kind is deduced only for tenure::ref and numbers: give it explicitly");
    static_assert(!std::is_same<Member, tn_value>::value,
                  "a uint64_t may be a tn_value: give TN_VALUE or TN_I64 explicitly");
    static_assert(sizeof(Member) <= 8, "no tn_kind is wider than 8 bytes");
    static constexpr tn_kind value = std::is_same<Member, float>::value    ? TN_F32
                                     : std::is_same<Member, double>::value ? TN_F64
                                     : sizeof(Member) == 1                 ? TN_I8
                                     : sizeof(Member) == 2                 ? TN_I16
                                     : sizeof(Member) == 4                 ? TN_I32
                                                                           : TN_I64;
};
template <class T> struct field_kind<ref<T>> : std::integral_constant<tn_kind, TN_REF> {
};
template <> struct field_kind<tn_ref32> : std::integral_constant<tn_kind, TN_REF32> {
};

template <class Member> using element_of = typename std::remove_all_extents<Member>::type;

// The optional members are found by name, so that a wrong signature is a compile error.
template <class T> std::true_type find_trace(decltype(&T::gc_trace));
template <class T> std::false_type find_trace(...);
template <class T> std::true_type find_moved(decltype(&T::gc_moved));
template <class T> std::false_type find_moved(...);

// The callbacks for a T. They may see an object whose constructor threw, so a class that has any
// also has a byte after the T, which is set once the constructor has returned.
template <class T> struct callbacks {
    using has_trace = decltype(find_trace<T>(nullptr));
    using has_moved = decltype(find_moved<T>(nullptr));
    static constexpr bool has_destroy = !std::is_trivially_destructible<T>::value;
    static constexpr bool has_flag = has_trace::value || has_moved::value || has_destroy;

    static bool &is_constructed(void *bytes) { return static_cast<bool *>(bytes)[sizeof(T)]; }

    static void set_trace(tn_layout &, std::false_type) {}
    template <class U = T> static void set_trace(tn_layout &layout, std::true_type)
    {
        layout.trace = [](tn_visitor *visitor, void *bytes) noexcept {
            if (is_constructed(bytes))
                static_cast<U *>(bytes)->gc_trace(visitor);
        };
    }
    static void set_moved(tn_layout &, std::false_type) {}
    template <class U = T> static void set_moved(tn_layout &layout, std::true_type)
    {
        layout.moved = [](void *bytes, uintptr_t old_address) noexcept {
            if (is_constructed(bytes))
                static_cast<U *>(bytes)->gc_moved(old_address);
        };
    }
    static void destroy(void *bytes, void *) noexcept
    {
        if (is_constructed(bytes))
            static_cast<T *>(bytes)->T::~T();
    }
};

// Holds an argument of make() across the allocation: a ref in a root, a scalar by value, since it
// may be a member of an object that moves, and anything else by reference.
template <class Argument, class Value = typename std::decay<Argument>::type>
struct rooted_argument {
    using storage =
        typename std::conditional<std::is_scalar<Value>::value, Value, Argument &&>::type;
    rooted_argument(tn_thread *, Argument &&argument) noexcept
        : value(std::forward<Argument>(argument))
    {
    }
    storage &&get() noexcept { return std::forward<storage>(value); }
    storage value;
};
template <class Argument, class T> struct rooted_argument<Argument, ref<T>> {
    rooted_argument(tn_thread *thread, ref<T> argument) noexcept : value(thread, argument) {}
    ref<T> get() noexcept { return value; }
    root<T> value;
};

template <class T, class... Arguments>
void construct(std::true_type /* has a constructor */, void *bytes, Arguments &&...arguments)
{
    ::new (bytes) T(std::forward<Arguments>(arguments)...);
}
template <class T, class... Arguments>
void construct(std::false_type /* an aggregate */, void *bytes, Arguments &&...arguments)
{
    ::new (bytes) T{std::forward<Arguments>(arguments)...};
}

template <class T, class... Arguments>
ref<T> allocate_and_construct(tn_thread *thread, const tn_class *cls,
                              rooted_argument<Arguments> &&...arguments)
{
    constexpr bool may_move = is_relocatable<T>::value || callbacks<T>::has_moved::value;
    void *reference =
        check_result(thread, may_move ? tn_new(thread, cls) : tn_new_fixed(thread, cls, 0));
    void *bytes = tn_deref(reference);
    construct<T>(std::is_constructible<T, decltype(arguments.get())...>(), bytes,
                 arguments.get()...);
    if (callbacks<T>::has_flag)
        callbacks<T>::is_constructed(bytes) = true;
    return ref<T>(reference);
}

} // namespace detail

// A member of T, or a built-in array of them: {"next", &node::next}, {"tag", &node::tag, TN_VALUE}.
template <class T> class field
{
public:
    template <class Member, class Owner>
    field(const char *name, Member Owner::*member)
        : field(
              name, member,
              detail::field_kind<typename std::remove_cv<detail::element_of<Member>>::type>::value)
    {
    }
    template <class Member, class Owner>
    field(const char *name, Member Owner::*member, tn_kind kind)
        : first_{name, detail::get_member_offset<T, Member>(member), kind},
          stride_(sizeof(detail::element_of<Member>)), size_(sizeof(Member))
    {
    }
    void append_to(std::vector<tn_field> &fields) const
    {
        for (size_t offset = 0; offset < size_; offset += stride_)
            fields.push_back({first_.name, first_.offset + offset, first_.kind});
    }

private:
    tn_field first_;
    size_t stride_, size_;
};

// The tn_class whose instances are Ts.
template <class T> class class_ref
{
public:
    explicit class_ref(const tn_class *cls = nullptr) noexcept : class_(cls) {}
    operator const tn_class *() const noexcept { return class_; }

private:
    const tn_class *class_;
};

// May collect. The layout's size, alignment and callbacks come from T: its destructor, and its
// public gc_trace(tn_visitor *) and gc_moved(uintptr_t old_address), if it has them. `layout`
// supplies the remaining members, such as the loader.
template <class T>
class_ref<T> define_class(tn_thread *thread, const char *name,
                          std::initializer_list<field<T>> fields = {},
                          tn_layout layout = tn_layout())
{
    using callbacks = detail::callbacks<T>;
    std::vector<tn_field> all_fields;
    for (const field<T> &member : fields)
        member.append_to(all_fields);
    layout.name = name;
    layout.size = sizeof(T) + (callbacks::has_flag ? 1 : 0);
    layout.alignment = alignof(T);
    layout.fields = all_fields.data();
    layout.field_count = all_fields.size();
    callbacks::set_trace(layout, typename callbacks::has_trace());
    callbacks::set_moved(layout, typename callbacks::has_moved());
    if (callbacks::has_destroy)
        layout.destroy = callbacks::destroy;
    return class_ref<T>(detail::check_result(thread, tn_class_define(thread, &layout)));
}

// The same for a class that inherits the fields of `super`, its base at offset 0.
template <class T, class Base>
class_ref<T> define_class(tn_thread *thread, const char *name, class_ref<Base> super,
                          std::initializer_list<field<T>> fields = {},
                          tn_layout layout = tn_layout())
{
    detail::check_base_offset<Base, T>();
    if (!super)
        detail::throw_error({TN_BAD_ARGUMENT, "tenure::define_class: super is null"});
    layout.super = super;
    return define_class<T>(thread, name, fields, layout);
}

// May collect.
template <class Element, tn_kind kind = detail::field_kind<Element>::value>
class_ref<array<Element>> define_array_class(tn_thread *thread, const char *name,
                                             tn_layout layout = tn_layout())
{
    static_assert(sizeof(Element) == (kind == TN_I8                      ? 1
                                      : kind == TN_I16                   ? 2
                                      : kind == TN_I32 || kind == TN_F32 ? 4
                                                                         : 8),
                  "the element's size differs from its kind's");
    layout.name = name;
    layout.size = sizeof(array<Element>);
    layout.element = kind;
    return class_ref<array<Element>>(
        detail::check_result(thread, tn_class_define(thread, &layout)));
}

// ---- Objects ----

// Allocates a T and constructs it from `arguments`. May collect; arguments that are refs are rooted
// meanwhile. The constructor assigns its references plainly, and calls nothing that may collect.
template <class T, class... Arguments>
ref<T> make(tn_thread *thread, class_ref<T> cls, Arguments &&...arguments)
{
    return detail::allocate_and_construct<T, Arguments...>(
        thread, cls, {thread, std::forward<Arguments>(arguments)}...);
}

// An array of zeroed elements. May collect.
template <class Element>
ref<array<Element>> make_array(tn_thread *thread, class_ref<array<Element>> cls, size_t length)
{
    return ref<array<Element>>(detail::check_result(thread, tn_new_array(thread, cls, length)));
}

// As tn_array_resize(): returns `original` itself, or a copy. May collect.
template <class Element>
ref<array<Element>> resize_array(tn_thread *thread, const ref<array<Element>> &original,
                                 size_t length)
{
    return ref<array<Element>>(
        detail::check_result(thread, tn_array_resize(thread, original.get(), length)));
}

// The object around `address`, which the caller knows to be a T; or null. Never collects.
template <class T> ref<T> find_object(tn_thread *thread, const void *address) noexcept
{
    return ref<T>(tn_find_object(thread, address));
}

// Stores with the write barrier. `slot` is a member or an element of `owner`, or a slot that its
// gc_trace() reports. Compute `value` in an earlier statement if that may collect.
template <class T, class Target>
void store(tn_thread *thread, const ref<T> &owner, ref<Target> &slot,
           const detail::non_deduced<ref<Target>> &value) noexcept
{
    tn_store(thread, owner.get(), &slot, value.get());
}
template <class T>
void store(tn_thread *thread, const ref<T> &owner, tn_value &slot, tn_value value) noexcept
{
    tn_store_value(thread, owner.get(), &slot, value);
}

// These find the slot only after all arguments are evaluated, so if `owner` is a root, `value` may
// be a call of make().
template <class T, class Slot, class Owner>
void store(tn_thread *thread, const ref<T> &owner, Slot Owner::*member,
           const detail::non_deduced<Slot> &value) noexcept
{
    store(thread, owner, (*owner).*member, value);
}
template <class Slot>
void store_element(tn_thread *thread, const ref<array<Slot>> &owner, size_t index,
                   const detail::non_deduced<Slot> &value) noexcept
{
    store(thread, owner, (*owner)[index], value);
}

} // inline namespace
} // namespace tenure

#endif

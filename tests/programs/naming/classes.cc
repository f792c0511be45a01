// The ways in which C++ reaches a field. shapes.c explains the names of the functions.
#include "service.hh"

#include <array>
#include <atomic>
#include <memory>
#include <new>

namespace shop {

struct Counted {
    long users = 0;
};

struct Dated {
    long created = 0;
    static long epoch;
};

template <typename T> struct Pair {
    T low;
    T high;
};

class Order : public Counted, public Dated {
public:
    struct Line {
        int quantity;
        int price;
    };

    CASE void named_method();

    long total = 0;
    std::atomic<long> version{0};
    Pair<short> range{};
    Line lines[4] = {};
    std::array<long, 3> taxes{};
    Service *service = nullptr;
};

void Order::named_method()
{
    total += created;
}

CASE void named_reference(Order &order, int i)
{
    order.lines[i].price = order.range.high;
}

CASE void named_second_base(Dated *dated)
{
    dated->created++;
}

CASE void named_downcast(Dated *dated)
{
    Order *order = static_cast<Order *>(dated);

    order->total = 3;
}

CASE void named_atomic(Order *order)
{
    order->version.fetch_add(1, std::memory_order_relaxed);
}

// Without inlining, all that is seen here is the long that operator[] refers to.
CASE void named_library_array(Order *order, long i)
{
    order->taxes[i] += 2;
}

CASE void named_declared_class(Order *order)
{
    order->service->failures++;
}

CASE void named_smart_pointer(const std::unique_ptr<Order> &order)
{
    order->users++;
}

CASE Pair<long[2]> named_returned(long number)
{
    return {{number, 1}, {2, number}};
}

CASE void may_throw(long number)
{
    if (number) {
        throw number;
    }
}

CASE void named_around_exception(Order *order)
{
    for (long i = 0; i < 2; i++) {
        try {
            may_throw(unknown_number(i));
        } catch (long) {
            order->users--;
        }
        order->total++;
    }
}

CASE void named_lambda(Order *order)
{
    auto named_body = [order]() CASE
    {
        order->range.low = 4;
    };

    named_body();
}

static void describe(Order *order)
{
    LEAF(order->users);
    LEAF(order->created);
    LEAF(order->total);
    LEAF(order->version);
    LEAF(order->range.low);
    LEAF(order->range.high);
    for (int i = 0; i < 4; i++) {
        LEAF(order->lines[i].quantity);
        LEAF(order->lines[i].price);
    }
    LEAF(order->taxes);
    LEAF(order->service);
    LEAF(order->service->requests);
    LEAF(order->service->failures);
}

} // namespace shop

int main()
{
    using namespace shop;
    std::unique_ptr<Order> owner(new (watched_memory(sizeof(Order))) Order);
    Order *order = owner.get();

    order->service = new (watched_memory(sizeof(Service))) Service;
    auto *result = static_cast<Pair<long[2]> *>(watched_memory(sizeof(Pair<long[2]>)));
    LEAF(result->low);
    LEAF(result->high);
    describe(order);
    watch_begin();
    order->named_method();
    named_reference(*order, unknown_number(2));
    named_second_base(order);
    named_downcast(order);
    named_atomic(order);
#ifdef __OPTIMIZE__
    named_library_array(order, unknown_number(1));
#endif
    named_declared_class(order);
    named_smart_pointer(owner);
    named_around_exception(order);
    named_lambda(order);
    new (result) Pair<long[2]>(named_returned(unknown_number(1)));
    watch_end();
    return owner.release() ? 0 : 1;
}

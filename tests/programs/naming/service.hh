// A class whose virtual function is defined in another unit: only that unit describes it in full.
#include "watch.h"

namespace shop {

class Service {
public:
    virtual ~Service();
    long requests = 0;
    long failures = 0;
};

} // namespace shop

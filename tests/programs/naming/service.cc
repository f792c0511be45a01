#include "classes.h"

shop::Service::~Service() = default;

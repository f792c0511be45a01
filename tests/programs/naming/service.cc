#include "service.hh"

shop::Service::~Service() = default;

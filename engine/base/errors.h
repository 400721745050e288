#pragma once

#include <stdexcept>

namespace streamscope {

/// A fault whose message is written for the user: it names the cause and, where there is one, the cure.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Bad usage, a bad file, or a file that cannot be written. Exit status 2.
class InputError : public Error {
public:
    using Error::Error;
};

/// The GPU, its driver or the worker failed. Exit status 3.
class GpuError : public Error {
public:
    using Error::Error;
};

/// The caller asked a long job to stop.
class Cancelled : public Error {
public:
    Cancelled() : Error("cancelled") {}
};

} // namespace streamscope

#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace mechgraph {

/// Wrong usage or input: exit code 2. Any other exception is exit code 1.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Marks an error that every rank is throwing, so that the job can go on, or end in order.
struct Agreed {
  virtual ~Agreed() = default;
};

class AgreedError : public InputError, public Agreed {
 public:
  using InputError::InputError;
};

/// A failure that all ranks meet together, such as a loss that is NaN once they have summed it.
class AgreedFailure : public std::runtime_error, public Agreed {
 public:
  using std::runtime_error::runtime_error;
};

/// The error's message, without the stack trace that libtorch appends.
std::string cause_of(const std::exception& error);

/// The message names the file, line or option, the value, and what to do.
template <typename... Args>
[[noreturn]] void bad_input(fmt::format_string<Args...> format, Args&&... args) {
  throw InputError(fmt::format(format, std::forward<Args>(args)...));
}

/// A failure that other input would not cure, such as a full disk.
template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw std::runtime_error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace mechgraph

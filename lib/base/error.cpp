#include "base/error.hpp"

#include <new>
#include <string_view>

namespace mechgraph {

std::string cause_of(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return "out of memory";
  const std::string_view text = error.what();
  return std::string(text.substr(0, text.find("\nException raised from")));
}

}  // namespace mechgraph

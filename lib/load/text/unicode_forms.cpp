#include "load/text/unicode_forms.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

bool is_ascii_text(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

std::string composed(std::string_view text, int more_options) {
  utf8proc_uint8_t* result = nullptr;
  const auto length = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &result,
                                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | more_options));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(result, std::free);
  if (length < 0) fail("cannot normalise the text: {}", utf8proc_errmsg(length));
  return {result, result + length};
}

}  // namespace

std::string to_nfc(std::string_view text) {
  return is_ascii_text(text) ? std::string(text) : composed(text, 0);
}

std::string case_folded(std::string_view text) {
  return is_ascii_text(text) ? lower_case(text) : composed(text, UTF8PROC_CASEFOLD);
}

}  // namespace mechgraph

#include "text/pattern.hpp"

#include <pcre2.h>

#include <array>

#include "base/error.hpp"

namespace mechgraph {
namespace {

std::string error_text(int code) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(code, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

}  // namespace

Pattern::Pattern(const std::string& expression) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(expression.data()), expression.size(), PCRE2_UTF | PCRE2_UCP,
                            &error, &offset, nullptr),
              pcre2_code_free);
  if (!code_) bad_input("the tokenizer's pattern {} is not understood: {}", expression, error_text(error));
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
}

void Pattern::split(std::string_view text, const std::function<void(std::string_view, bool)>& visit) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create_from_pattern(code_.get(), nullptr), pcre2_match_data_free);
  std::size_t at = 0;
  while (at < text.size()) {
    // Without NO_UTF_CHECK every match would validate the rest of the text again.
    const int result = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), at,
                                   PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), nullptr);
    if (result == PCRE2_ERROR_NOMATCH) break;
    if (result < 0) fail("cannot cut the text into words: {}", error_text(result));
    const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
    if (bounds[0] > at) visit(text.substr(at, bounds[0] - at), false);
    visit(text.substr(bounds[0], bounds[1] - bounds[0]), true);
    at = bounds[1];
  }
  if (at < text.size()) visit(text.substr(at), false);
}

}  // namespace mechgraph

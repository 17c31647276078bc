#include "load/text/pattern.hpp"

#include <pcre2.h>

#include <array>
#include <limits>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

/// PCRE2's \s would also take U+180E. And x{1,3}+ would be possessive there, where it repeats in Oniguruma.
std::string for_pcre2(const std::string& expression) {
  std::string result;
  for (std::size_t at = 0; at < expression.size(); ++at) {
    const std::string pair = expression.substr(at, 2);
    if (pair == "}+" && expression.find_last_of("0123456789,", at) + 1 == at) {
      bad_input("the tokenizer's pattern {} repeats a counted part, which is not supported", expression);
    }
    if (pair == "\\s" || pair == "\\S") {
      result += pair == "\\s" ? "\\p{White_Space}" : "\\P{White_Space}";
    } else {
      result += pair.substr(0, pair.front() == '\\' ? 2 : 1);
    }
    if (pair.front() == '\\') ++at;
  }
  return result;
}

}  // namespace

std::string describe_pcre2_error(int code) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(code, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

Pattern Pattern::literal(std::string_view text) {
  return Pattern("\\Q" + replace_all(text, "\\", R"(\E\\\Q)") + "\\E");
}

Pattern::Pattern(const std::string& expression) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  const std::string own = for_pcre2(expression);
  code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(own.data()), own.size(),
                            PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE, &error, &offset, nullptr),
              pcre2_code_free);
  if (!code_) bad_input("the tokenizer's pattern {} is not understood: {}", expression, describe_pcre2_error(error));
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
}

void Pattern::split(std::string_view text, const std::function<void(std::string_view, bool)>& visit) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create_from_pattern(code_.get(), nullptr), pcre2_match_data_free);
  // A long run of spaces backtracks once over its length, which the usual limit would end.
  static const std::unique_ptr<pcre2_match_context, void (*)(pcre2_match_context*)> unlimited = [] {
    pcre2_match_context* const context = pcre2_match_context_create(nullptr);
    pcre2_set_match_limit(context, std::numeric_limits<std::int32_t>::max());
    return decltype(unlimited)(context, pcre2_match_context_free);
  }();
  std::size_t at = 0;
  while (at < text.size()) {
    // Without NO_UTF_CHECK every match would validate the rest of the text again.
    const int result = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), at,
                                   PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), unlimited.get());
    if (result == PCRE2_ERROR_NOMATCH) break;
    if (result < 0) fail("cannot cut the text into words: {}", describe_pcre2_error(result));
    const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
    if (bounds[0] > at) visit(text.substr(at, bounds[0] - at), false);
    visit(text.substr(bounds[0], bounds[1] - bounds[0]), true);
    at = bounds[1];
  }
  if (at < text.size()) visit(text.substr(at), false);
}

bool Pattern::covers(std::string_view text) const {
  bool is_covered = true;
  split(text, [&](std::string_view /*piece*/, bool matched) { is_covered = is_covered && matched; });
  return is_covered;
}

}  // namespace mechgraph

#include "load/text/span_finder.hpp"

#include <pcre2.h>

#include <cstdlib>
#include <utility>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "io/utf8.hpp"
#include "load/text/pattern.hpp"

namespace mechgraph {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

void require_pattern_size(const std::string& text) {
  if (text.empty() || std::ssize(text) > max_pattern_bytes)
    bad_input("what to search for must have from 1 to {} bytes", with_commas(max_pattern_bytes));
}

}  // namespace

struct SpanFinder::Matcher {
  /// PCRE2's own limit starts anew at each place of a text, and so bounds no search. This is called before each item of
  /// the pattern. A repeat runs over the text between two calls, so the distance counts too.
  static int take_step(pcre2_callout_block* step, void* self) {
    Matcher& matcher = *static_cast<Matcher*>(self);
    const auto place = static_cast<Index>(step->current_position);
    matcher.steps_left -= 1 + std::abs(place - std::exchange(matcher.last_place, place)) / 8;
    return matcher.steps_left < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
  }

  std::vector<Range> find(std::string_view text);

  Owned<pcre2_code> code{nullptr, pcre2_code_free};
  Owned<pcre2_match_data> match{nullptr, pcre2_match_data_free};
  Owned<pcre2_match_context> context{pcre2_match_context_create(nullptr), pcre2_match_context_free};
  Owned<pcre2_jit_stack> stack{pcre2_jit_stack_create(1 << 16, 1 << 26, nullptr), pcre2_jit_stack_free};
  Index group = 0;
  Index steps_per_byte = 0;
  Index steps_left = 50'000'000;
  Index last_place = 0;
};

std::vector<Range> SpanFinder::Matcher::find(std::string_view text) {
  steps_left += steps_per_byte * std::ssize(text);
  std::vector<Range> spans;
  for (std::size_t at = 0; at < text.size();) {
    const int result = pcre2_match(code.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), at, 0,
                                   match.get(), context.get());
    if (result == PCRE2_ERROR_NOMATCH) break;
    if (result < 0) {
      bad_input(
          "the pattern backtracks too much on this text ({}). Avoid a repeat within a repeat, as in (a+)+, and "
          "bound long repeats, as in .{{0,200}}",
          describe_pcre2_error(result));
    }
    const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
    const Range span{static_cast<Index>(bounds[2 * group]), static_cast<Index>(bounds[2 * group + 1])};
    if (group < result && span.size() > 0) spans.push_back(span);
    at = std::max(bounds[1], bounds[0] + 1);
  }
  return spans;
}

SpanFinder SpanFinder::of_pattern(const std::string& pattern) {
  require_pattern_size(pattern);
  SpanFinder finder;
  finder.matcher_ = std::make_shared<Matcher>();
  Matcher& matcher = *finder.matcher_;
  int error = 0;
  PCRE2_SIZE offset = 0;
  constexpr std::uint32_t options =
      PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT;
  matcher.code.reset(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(), options, &error, &offset, nullptr));
  if (!matcher.code) bad_input("the pattern is not understood at its byte {}: {}", offset, describe_pcre2_error(error));
  pcre2_jit_compile(matcher.code.get(), PCRE2_JIT_COMPLETE);
  matcher.match.reset(pcre2_match_data_create_from_pattern(matcher.code.get(), nullptr));
  matcher.group =
      std::max(pcre2_substring_number_from_name(matcher.code.get(), reinterpret_cast<PCRE2_SPTR>("span")), 0);
  matcher.steps_per_byte = 100 + std::ssize(pattern);
  pcre2_set_callout(matcher.context.get(), Matcher::take_step, &matcher);
  pcre2_jit_stack_assign(matcher.context.get(), nullptr, matcher.stack.get());
  return finder;
}

SpanFinder SpanFinder::of_phrase(const std::string& phrase) {
  require_pattern_size(phrase);
  SpanFinder finder;
  finder.phrase_ = phrase;
  return finder;
}

std::vector<Range> SpanFinder::find(std::string_view text) {
  if (matcher_) return matcher_->find(text);
  std::vector<Range> spans;
  for (std::size_t at = text.find(phrase_); at != std::string_view::npos; at = text.find(phrase_, at)) {
    const std::size_t end = at + phrase_.size();
    const bool is_whole = !continues_word(text.substr(0, at), phrase_) && !continues_word(phrase_, text.substr(end));
    if (is_whole) spans.push_back({static_cast<Index>(at), static_cast<Index>(end)});
    at = is_whole ? end : at + 1;
  }
  return spans;
}

}  // namespace mechgraph

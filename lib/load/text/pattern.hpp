#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct pcre2_real_code_8;

namespace mechgraph {

std::string describe_pcre2_error(int code);

/// A Unicode regular expression, as tokenizers use to cut text into words.
class Pattern {
 public:
  /// In the dialect of Oniguruma, which `tokenizers` uses.
  explicit Pattern(const std::string& expression);
  static Pattern literal(std::string_view text);

  /// Visits the matches and the stretches between them, in order. `text` must be valid UTF-8.
  void split(std::string_view text, const std::function<void(std::string_view piece, bool matched)>& visit) const;
  /// Whether `text` is nothing but matches, one after another.
  bool covers(std::string_view text) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace mechgraph

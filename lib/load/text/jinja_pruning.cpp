#include "load/text/jinja_pruning.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <span>

#include "load/text/pattern.hpp"

namespace mechgraph {
namespace {

using Parts = std::span<const std::string>;

/// Ordered so that `and` is the least of its terms, and `or` the greatest.
enum class Truth { never, maybe, always };

/// A longer condition is not looked into, which bounds the recursion.
constexpr std::size_t max_condition_parts = 200;
/// The options of apply_chat_template that nobody has given.
const std::string unset_option = "(?:(?:custom_|builtin_)?tools|(?:enable|preserve)_thinking|add_vision_id)";

std::string_view keyword_of(const JinjaTag& tag) {
  return tag.kind == JinjaTag::Kind::statement && !tag.parts.empty() ? tag.parts.front() : std::string_view();
}

bool is_all(const Pattern& pattern, Parts parts) {
  return !parts.empty() && pattern.covers(fmt::to_string(fmt::join(parts, " ")));
}

/// The truth of a condition without `and`, `or` or a leading `not`.
Truth truth_of_test(Parts test) {
  static const std::string got = R"(message \. get \( `(?:tool_\w+|functions|function_calls)` (?:, none )?\))";
  static const Pattern never(fmt::format(
      R"(\A(?:{0}|(?!tools ){0} is defined|message \. tool_\w+(?: is defined)?|{1}|(?:tools|{1}) is not none)"
      R"(|`tool(?:s|_calls)` in message|[\w .\[\]]*role = = `(?:tool|ipython|environment|developer)`)\z)",
      unset_option, got));
  static const Pattern always(
      R"(\A(?:tools is none|[\w .\[\]]*\b(?:content|get \( `content` \)) is string|[\w .\[\]]*role ! = `tool`)"
      R"(|message \. get \( `content` , none \) is not none)\z)");
  if (is_all(never, test)) return Truth::never;
  return is_all(always, test) ? Truth::always : Truth::maybe;
}

/// The first place of `word` outside all parentheses, or else the size.
std::size_t find_outermost(Parts parts, std::string_view word) {
  int depth = 0;
  for (std::size_t at = 0; at < parts.size(); ++at) {
    if (parts[at] == "(") ++depth;
    if (parts[at] == ")") --depth;
    if (depth == 0 && parts[at] == word) return at;
  }
  return parts.size();
}

Truth truth_of(Parts condition) {
  const std::size_t size = condition.size();
  if (size == 0 || size > max_condition_parts || find_outermost(condition, "if") < size) return Truth::maybe;
  if (const std::size_t at = find_outermost(condition, "or"); at < size)
    return std::max(truth_of(condition.first(at)), truth_of(condition.subspan(at + 1)));
  if (const std::size_t at = find_outermost(condition, "and"); at < size)
    return std::min(truth_of(condition.first(at)), truth_of(condition.subspan(at + 1)));
  if (condition.front() == "not") return static_cast<Truth>(2 - static_cast<int>(truth_of(condition.subspan(1))));
  const bool is_enclosed = condition.front() == "(" && find_outermost(condition, ")") == size - 1;
  return is_enclosed ? truth_of(condition.subspan(1, size - 2)) : truth_of_test(condition);
}

/// Whether the template gives one of the unset options a value of its own that may be true.
bool sets_an_option(const JinjaTag& tag) {
  static const Pattern setting(
      fmt::format(R"(\Aset ({}) = (?!(?:none|false|\1 \| default \( false \))\z)[\s\S]*)", unset_option));
  return keyword_of(tag) == "set" && is_all(setting, tag.parts);
}

/// Follows the blocks of `if` and `for`, and keeps the tags of the branches that may be taken.
class BranchPruner {
 public:
  void add(const JinjaTag& tag) {
    const std::string_view keyword = keyword_of(tag);
    if (keyword == "if" || keyword == "for") {
      blocks_.push_back({.is_settled = !is_live()});
      enter_branch(tag);
    } else if (!blocks_.empty() && (keyword == "elif" || keyword == "else")) {
      enter_branch(tag);
    } else if (!blocks_.empty() && (keyword == "endif" || keyword == "endfor")) {
      if (blocks_.back().is_kept) kept.push_back(tag);
      blocks_.pop_back();
    } else if (is_live() && keyword != "generation" && keyword != "endgeneration") {
      knows_options_ = knows_options_ && !sets_an_option(tag);
      kept.push_back(tag);
    }
  }

  std::vector<JinjaTag> kept;

 private:
  struct Block {
    /// No later branch can be taken.
    bool is_settled;
    /// The current branch may be taken.
    bool is_live = false;
    /// A branch of it depends on the chat, so its own tags stay.
    bool is_kept = false;
  };

  bool is_live() const { return blocks_.empty() || blocks_.back().is_live; }

  void enter_branch(JinjaTag tag) {
    Block& block = blocks_.back();
    std::string& keyword = tag.parts.front();
    Truth truth = keyword == "else" ? Truth::always : Truth::maybe;
    if (keyword.ends_with("if") && knows_options_) truth = truth_of(Parts(tag.parts).subspan(1));
    // A loop over what is never true has nothing to loop over.
    if (const std::size_t in = find_outermost(tag.parts, "in"); keyword == "for" && in < tag.parts.size())
      truth = knows_options_ ? std::min(truth, truth_of(Parts(tag.parts).subspan(in + 1))) : truth;
    block.is_live = !block.is_settled && truth != Truth::never;
    if (!block.is_live) return;
    if (truth == Truth::always) {
      block.is_settled = true;
      if (block.is_kept) kept.push_back({JinjaTag::Kind::statement, {"else"}});
      return;
    }
    if (keyword == "elif" && !block.is_kept) keyword = "if";
    block.is_kept = true;
    kept.push_back(std::move(tag));
  }

  std::vector<Block> blocks_;
  bool knows_options_ = true;
};

/// The macros that are called come after all other tags.
std::vector<JinjaTag> without_unused_macros(const std::vector<JinjaTag>& tags) {
  std::vector<JinjaTag> used;
  std::map<std::string, std::vector<JinjaTag>> macros;
  std::vector<JinjaTag>* into = &used;
  for (const JinjaTag& tag : tags) {
    if (keyword_of(tag) == "macro" && tag.parts.size() > 1) into = &macros[tag.parts[1]];
    into->push_back(tag);
    if (keyword_of(tag) == "endmacro") into = &used;
  }
  for (std::size_t at = 0; at < used.size(); ++at) {
    const std::vector<std::string> parts = used[at].parts;
    for (const std::string& part : parts) {
      if (const auto macro = macros.extract(part))
        used.insert(used.end(), macro.mapped().begin(), macro.mapped().end());
    }
  }
  return used;
}

}  // namespace

std::vector<JinjaTag> reached_by_plain_chats(const std::vector<JinjaTag>& tags) {
  BranchPruner pruner;
  for (const JinjaTag& tag : tags) pruner.add(tag);
  return without_unused_macros(pruner.kept);
}

}  // namespace mechgraph

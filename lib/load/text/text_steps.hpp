#pragma once

// What a tokenizer.json does to a text before byte-pair encoding.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "load/text/pattern.hpp"

namespace mechgraph {

class JsonFields;

/// How SentencePiece writes a space.
inline constexpr std::string_view space_mark = "\u2581";

/// Where a piece of text stands. Some tokenizers put a space in front of each piece, or of the first.
enum class PiecePlace { first, later, continuation };

class Normalizer {
 public:
  Normalizer() = default;
  /// Reads tokenizer.json's "normalizer". Refuses an unknown step by name.
  explicit Normalizer(const JsonFields& step) { add(step); }

  std::string operator()(std::string_view text, PiecePlace place) const;
  /// The largest factor by which a text gets shorter.
  int max_shrinking() const { return steps_.empty() ? 1 : 4; }

 private:
  void add(const JsonFields& step);

  std::vector<std::function<std::string(std::string_view, PiecePlace)>> steps_;
};

/// Cuts a text into words.
class PreTokenizer {
 public:
  using Visitor = std::function<void(std::string_view word)>;

  PreTokenizer() = default;
  /// Reads tokenizer.json's "pre_tokenizer". Refuses an unknown step by name.
  explicit PreTokenizer(const JsonFields& step) { add(step); }

  void operator()(std::string_view text, PiecePlace place, const Visitor& visit) const { run(0, text, place, visit); }
  /// The vocabulary spells bytes, not characters.
  bool is_byte_level() const { return is_byte_level_; }

 private:
  struct Step {
    enum class Matches { isolated, removed, only, merged_with_previous, merged_with_next };

    /// Spaces become this, and `prefix` is put before a piece that lacks it.
    std::string space, prefix;
    bool prefixes_only_first = false;
    std::optional<Pattern> pattern;
    Matches matches = Matches::isolated;

    void split(std::string_view text, const Visitor& visit) const;
  };

  void add(const JsonFields& step);
  static Step read_split(const JsonFields& step);
  static Step read_metaspace(const JsonFields& step);
  void run(std::size_t step, std::string_view text, PiecePlace place, const Visitor& visit) const;

  std::vector<Step> steps_;
  bool is_byte_level_ = false;
};

}  // namespace mechgraph

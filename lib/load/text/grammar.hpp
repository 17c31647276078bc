#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.hpp"

namespace mechgraph {

/// Templates that expand into text. lib/load/text/templates/README.md gives the syntax.
class Grammar {
 public:
  /// Throws on a rule that is defined twice, empty, or used and not defined.
  explicit Grammar(std::string_view source);

  std::string expand(const std::string& rule, Random& random) const;

 private:
  /// Literal text, then one slot: a rule, a range of integers, or nothing.
  struct Piece {
    std::string literal;
    std::string rule;
    std::string binding;  ///< "rule:tag", when one expansion serves a whole document
    bool capitalize = false;
    Range integers;
  };
  using Alternative = std::vector<Piece>;
  using Bindings = std::map<std::string, std::string>;

  static Alternative parse_alternative(std::string_view line);
  static void parse_slot(std::string_view slot, Piece& piece);
  void check() const;
  std::string expand(const std::string& rule, Random& random, Bindings& bindings) const;

  std::map<std::string, std::vector<Alternative>> rules_;
};

}  // namespace mechgraph

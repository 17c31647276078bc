#pragma once

#include <deque>

#include "dictionary_set/names/named_terms.hpp"
#include "features/results/catalog.hpp"

namespace mechgraph {

/// Stand-ins for a feature's number, which mean a dictionary's error and its bias.
inline constexpr Index error_term = -1;
inline constexpr Index bias_term = -2;

/// For each dictionary, a number for each of its features or families.
using TermsByDictionary = std::vector<std::vector<double>>;

struct RankedTerm {
  Index dictionary;
  Index number;
  double value;
};

/// The `most` largest nonzero terms, by falling magnitude, and on a tie in the order given.
std::vector<RankedTerm> ranked_terms(const TermsByDictionary& terms, Index most = std::numeric_limits<Index>::max());

void sort_by_magnitude(std::vector<RankedTerm>& terms);

/// The names and families of some dictionaries' features, as their runs have them.
class FeatureNames {
 public:
  /// `run` is empty for a dictionary that has none.
  void add(std::string dictionary, const Path& run, Index d_sae);

  Index dictionaries() const { return std::ssize(members_); }
  const std::string& dictionary_name(Index dictionary) const { return members_[dictionary].name; }
  bool has_run(Index dictionary) const { return members_[dictionary].catalog.has_value(); }
  /// Null for a dictionary without a run.
  const RunReader* run(Index dictionary) const {
    const std::optional<RunReader>& own = members_[dictionary].run;
    return own ? &*own : nullptr;
  }
  /// Changes with the runs, and with the names that the user has given.
  std::string fingerprint() const;
  /// The family of every feature. A feature without a family, or without a run, is `unassigned`.
  const Labels& families(Index dictionary) const { return members_[dictionary].families; }
  /// The fingerprint of `families`. Unset for a dictionary without a run.
  const std::optional<std::string>& family_fingerprint(Index dictionary) const {
    return members_[dictionary].family_fingerprint;
  }
  const std::string& family_name(Index dictionary, Index family) const;

  /// From now on, the calls below treat these dictionaries, and no others, as if they had no run.
  void withhold(std::set<std::string> dictionaries) { withheld_ = std::move(dictionaries); }

  /// The signed sum of each family's terms.
  std::vector<double> by_family(Index dictionary, std::span<const double> terms) const;
  TermsByDictionary by_family(const TermsByDictionary& terms) const;

  FeatureNaming naming(Index dictionary, Index feature);
  /// The term's `FeatureNaming`, as JSON.
  Json describe_feature(const RankedTerm& term) { return naming(term.dictionary, term.number); }
  LargestTerms largest(const TermsByDictionary& terms, Index most);

  /// For CSV tables: the cells of `feature_columns`.
  std::vector<std::string> feature_cells(const RankedTerm& term) const;
  inline static const std::vector<std::string> feature_columns{"dictionary", "feature", "effect", "family", "name"};

 private:
  struct Member {
    std::string name;
    Labels families;
    std::optional<RunReader> run;
    std::optional<Catalog> catalog;
    std::optional<std::string> family_fingerprint;
  };

  bool is_named(Index dictionary) const {
    return has_run(dictionary) && !withheld_.contains(dictionary_name(dictionary));
  }
  /// As `naming`, but without the tokens, which must be read from the disk.
  FeatureLabel label(Index dictionary, Index feature) const;

  /// A deque, since a member's catalog points to its run, which so must not move.
  std::deque<Member> members_;
  std::set<std::string> withheld_;
};

/// For a table of results, with all the digits of a float.
std::string term_cell(double value);

}  // namespace mechgraph

#include "features/queries/meaning_search.hpp"

#include <ranges>

#include "base/strings.hpp"
#include "features/motifs/lexicon.hpp"
#include "features/motifs/wording.hpp"
#include "io/utf8.hpp"
#include "load/text/unicode_forms.hpp"

namespace mechgraph {
namespace {

/// What a word counts for where it is not the item itself, but one of those that the item stands for.
constexpr double within_a_class = 0.5;
/// What a word counts for in an item that is looked for before the token.
constexpr double before_the_token = 0.5;

/// One word of a query.
class Sought {
 public:
  Sought(std::string_view word, const Vocabulary& vocabulary, const AlikeTokens& alike)
      : word_(case_folded(word)), vocabulary_(&vocabulary), alike_(&alike) {
    for (TokenId token = 0; token < vocabulary.size(); ++token) {
      const std::string text = vocabulary.text(token);
      is_token_.push_back(case_folded(trim(text)) == word_);
    }
    for (auto kind = static_cast<int>(ItemKind::like) + 1; kind < static_cast<int>(ItemKind::otherwise); ++kind) {
      const std::string phrase = case_folded(in_words(Item{static_cast<ItemKind>(kind)}, vocabulary));
      if (word_.size() > 2 && is_in(phrase)) kinds_ |= bit_of(static_cast<ItemKind>(kind));
    }
  }

  /// Whether the word occurs whole in `text`, which is case folded.
  bool is_in(std::string_view text) const {
    for (std::size_t at = text.find(word_); at != std::string_view::npos; at = text.find(word_, at + 1)) {
      if (!continues_word(text.substr(0, at), word_) && !continues_word(word_, text.substr(at + word_.size())))
        return true;
    }
    return false;
  }

  /// How much of the motif the word accounts for, from 0 to 1. The items that explain most were found first.
  double share_of(const Motif& motif) const {
    double best = 0;
    for (Index found = 0; const MotifTerm& term : motif.terms) {
      const double match = term.weight > 0 ? match_of(term.item) : 0;
      best = std::max(best, match * (term.place == ItemPlace::at ? 1 : before_the_token) / (1 + found++ / 2.0));
    }
    return best;
  }

 private:
  bool is_token(TokenId token) const {
    return token < std::ssize(is_token_) ? is_token_[token] : vocabulary_->text(token) == word_;
  }

  double match_of(const Item& item) const {
    if (!item.has_token()) return (kinds_ & bit_of(item.kind)) != 0 ? 1 : 0;
    if (item.kind == ItemKind::ending) return word_.starts_with('-') && in_words(item, *vocabulary_) == word_ ? 1 : 0;
    if (is_token(item.token)) return 1;
    const auto is_it = [&](TokenId token) { return is_token(token); };
    return item.kind == ItemKind::like && std::ranges::any_of(tokens_like(*alike_, item.token), is_it) ? within_a_class
                                                                                                       : 0;
  }

  std::string word_;
  const Vocabulary* vocabulary_;
  const AlikeTokens* alike_;
  std::vector<bool> is_token_;
  ItemKinds kinds_ = 0;
};

struct Match {
  Index feature;
  double score;
  const char* found_in;
};

/// A name that is the motif's own is judged as the motif, in which it is known what each word does.
Match match_of(const std::vector<Sought>& words, const RunReader& run, Index feature, const ScoredMotif& motif) {
  const OwnName& name = run.name_of(feature);
  const bool is_plain = name.source != OwnName::Source::motif && name.source != OwnName::Source::description;
  const std::string written = is_plain ? case_folded(name.text) : "";
  std::string described;
  for (const Description& description : run.descriptions.of(feature)) {
    if (description.may_name()) described += case_folded(description.text) + "\n";
  }
  Match match{feature, 1, "name"};
  bool needs_motif = false;
  for (const Sought& word : words) {
    if (word.is_in(written)) continue;
    if (word.is_in(described)) {
      if (!needs_motif) match.found_in = "description";
      continue;
    }
    needs_motif = true;
    match.score = std::min(match.score, motif.holds() ? motif.score * word.share_of(motif.motif) : 0);
    match.found_in = "motif";
  }
  return match;
}

}  // namespace

MeaningSearch search_meanings(Catalog& catalog, const std::string& query, Index count) {
  const RunReader& run = catalog.run();
  if (!is_utf8(query) || trim(query).empty()) bad_input("--about needs some words, in UTF-8");
  const AlikeTokens alike = run.motifs ? run.motifs->alike() : AlikeTokens();
  std::vector<Sought> words;
  for (const std::string_view word : split(query, ' ')) {
    if (!word.empty()) words.emplace_back(word, run.vocabulary, alike);
  }

  std::vector<Match> matches;
  for (Index first = 0; first < run.summary.d_sae; first += 8 * graphs_per_batch) {
    const Range ids{first, std::min(first + 8 * graphs_per_batch, run.summary.d_sae)};
    const std::vector<ScoredMotif> motifs = run.motifs ? run.motifs->read(ids) : std::vector<ScoredMotif>(ids.size());
    for (Index feature = ids.begin; feature < ids.end; ++feature) {
      if (const Match match = match_of(words, run, feature, motifs[feature - first]); match.score > 0)
        matches.push_back(match);
    }
  }
  if (matches.empty() && !run.motifs) bad_input("{}", run.how_to_add("motifs"));
  std::ranges::stable_sort(
      matches, {}, [&](const Match& match) { return std::pair(run.is_high_norm(match.feature), -match.score); });

  MeaningSearch answer{std::ssize(matches)};
  for (const auto& [feature, score, found_in] : matches | std::views::take(count)) {
    const ScoredMotif motif = run.motifs ? run.motifs->read(feature) : ScoredMotif();
    answer.features.push_back({catalog.describe(feature), score, found_in, {}, motif.score});
    if (motif.holds()) answer.features.back().motif = in_words(motif.motif, run.vocabulary);
  }
  return answer;
}

Document document_of(const MeaningSearch& answer) {
  if (answer.features.empty()) {
    return Document().text(
        "No name, description or motif has these words. A motif has only single tokens; --text finds "
        "what fires on any phrase of the corpus.");
  }
  Table table{{"feature", "match", "found in", "motif's score", "name"}};
  for (const MeantFeature& entry : answer.features) {
    table.push_back({std::to_string(entry.feature), figure(entry.score, 2), entry.found_in,
                     figure(double{entry.motif_score}, 2), name_cell(entry)});
  }
  return Document().text(fmt::format("features with these words: {}", with_commas(answer.matches))).table(table);
}

}  // namespace mechgraph

#include "report/features/indexes.hpp"

#include <map>
#include <ranges>
#include <unordered_map>

#include "base/progress.hpp"
#include "features/motifs/wording.hpp"
#include "features/results/logit_file.hpp"
#include "report/features/preview.hpp"
#include "report/site/json_text.hpp"

namespace mechgraph {
namespace {

constexpr Index texts_in_a_label = 3;
/// A smaller share of a word or a label is not worth finding.
constexpr double least_searched_share = 0.02;

/// In a report with a preview, the search has at most this many rows for each text.
constexpr Index most_postings = 300;

/// From texts to the rows that have them.
class Postings {
 public:
  /// Of a text's rows, it keeps the `most` with the highest figures.
  explicit Postings(Index most) : most_(most) {}

  void add(const std::string& text, Index row, double figure) {
    List& list = lists_[text];
    list.emplace_back(static_cast<std::int32_t>(row), static_cast<float>(figure));
    if (std::ssize(list) == 2 * most_) trim(list);
  }

  void add_percent(const std::string& text, Index row, double share) { add(text, row, std::round(100 * share)); }

  void write(JsonText& json) {
    std::map<std::string, List> sorted;
    for (auto& [text, list] : lists_) trim(sorted[text] = std::move(list));
    json.list(sorted, [&](const auto& entry) {
      json.open().text(entry.first);
      json.list(entry.second, [&](const auto& pair) { json.whole(pair.first).figure(pair.second); }).close();
    });
  }

 private:
  using List = std::vector<std::pair<std::int32_t, float>>;

  void trim(List& list) const {
    if (std::ssize(list) <= most_) return;
    std::ranges::stable_sort(list, std::greater(), &List::value_type::second);
    list.resize(most_);
  }

  Index most_;
  std::unordered_map<std::string, List> lists_;
};

class Indexes {
 public:
  explicit Indexes(const RunReader& run)
      : run_(&run),
        most_postings_(run.graphs.size() > most_previewed ? most_postings : most_previewed),
        leading_(run.label_table().fields.size()) {}

  void add(const FeatureGraph& graph, const Profile& profile, const ScoredMotif& motif) {
    const Index row = std::ssize(fractions_);
    if (motif.holds()) add_motif(motif, row);
    shown_texts_.push_back(label_of(profile));
    fractions_.push_back(rounded(graph.fraction));
    types_.push_back(run_->vocabulary.type_of(graph));
    for (const auto& [token, share] : profile.tokens) tokens_.add_percent(run_->vocabulary.text(token), row, share);
    for (const Word& word : profile.words) {
      if (word.share >= least_searched_share) words_.add_percent(word.text, row, word.share);
    }
    if (run_->sources) add_labels(profile, row);
  }

  Json index(Index stride, const HeldText& text) const {
    const std::vector<Index> rows = every_nth_row(std::ssize(fractions_), stride);
    Json index{{"ids", subset(run_->feature_ids, rows)},
               {"tokens", subset(shown_texts_, rows)},
               {"fraction", subset(fractions_, rows)},
               {"chunk", features_per_chunk},
               {"texts", texts_},
               {"held_text", text},
               {"high_norm", Json::array()},
               {"type_names", token_type_names},
               {"fields", fields(rows)}};
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (run_->is_high_norm(run_->feature_ids[rows[i]])) index["high_norm"].push_back(i);
    }
    if (run_->vocabulary.is_known()) index["type"] = subset(types_, rows);
    return index;
  }

  /// The search's data as JSON. Consumes the postings.
  std::string take_search() {
    JsonText json;
    tokens_.write(json.open("{").key("tokens"));
    words_.write(json.key("words"));
    labels_.write(json.key("labels"));
    items_.write(json.key("items"));
    promoted().write(json.key("promoted"));
    json.key("most").whole(most_postings_);
    json.key("verdicts").list(run_->graphs.verdicts(), [&](Verdict verdict) { json.whole(static_cast<int>(verdict)); });
    json.key("verdict_names").list(std::views::iota(std::size_t{0}, verdict_names.size()), [&](std::size_t i) {
      json.text(std::string(verdict_phrase(static_cast<Verdict>(i))));
    });
    return json.close('}').str();
  }

 private:
  /// The numbers in `texts_` of the tokens that a feature fires on, or of its words where a token is a part of a
  /// character.
  std::vector<Index> label_of(const Profile& profile) {
    std::vector<std::string> texts;
    for (const Share& token : profile.tokens | std::views::take(texts_in_a_label))
      texts.push_back(run_->vocabulary.text(token.item));
    if (!texts.empty() && texts.front().find("<0x") != std::string::npos && !profile.words.empty())
      texts = column(profile.words, &Word::text);
    std::vector<Index> label;
    for (const std::string& text : texts | std::views::take(texts_in_a_label)) {
      label.push_back(numbers_.try_emplace(text, texts_.size()).first->second);
      if (label.back() == std::ssize(texts_)) texts_.push_back(text);
    }
    return label;
  }

  void add_motif(const ScoredMotif& motif, Index row) {
    for (const MotifTerm& term : motif.motif.terms) {
      if (term.weight > 0 && term.item.kind != ItemKind::otherwise)
        items_.add(in_words(term.item, run_->vocabulary), row, motif.score);
    }
  }

  void add_labels(const Profile& profile, Index row) {
    const LabelTable& table = run_->label_table();
    for (std::vector<Index>& of_field : leading_) of_field.push_back(-1);
    for (const auto& [id, share] : profile.labels) {
      const Label& label = table.labels.at(id);
      if (share > 0.5) leading_[label.field].back() = id;
      if (share >= least_searched_share && share > 1.001 * label.share) labels_.add_percent(table.text(id), row, share);
    }
  }

  /// The label fields that tell features apart, the user's first. Their `values` come by how many features each leads,
  /// and `of` has for each row the place of the value that holds most of its activation, or -1.
  Json fields(const std::vector<Index>& rows) const {
    const LabelTable& table = run_->label_table();
    Json fields = Json::array();
    for (std::size_t turn = 1; turn <= table.fields.size(); ++turn) {
      const std::size_t field = turn % table.fields.size();
      std::map<Index, Index> counts;
      for (const Index label : leading_[field]) ++counts[label];
      if (counts.size() < 2) continue;
      counts.erase(-1);
      std::vector<std::pair<Index, Index>> ranked(counts.begin(), counts.end());
      std::ranges::stable_sort(ranked, std::greater(), &std::pair<Index, Index>::second);
      Json entry{{"name", table.fields[field]}};
      std::map<Index, Index> places{{-1, -1}};
      for (const Index label : std::views::keys(ranked)) {
        places[label] = std::ssize(entry["values"]);
        entry["values"].push_back(table.labels[label].value);
      }
      for (const Index row : rows) entry["of"].push_back(places[leading_[field][row]]);
      fields.push_back(entry);
    }
    return fields;
  }

  Postings promoted() const {
    Postings postings(most_postings_);
    if (const std::optional<ExtremeLogits> logits = read_logits(run_->folder.logits(), {0, run_->graphs.size()})) {
      for (Index i = 0; i < std::ssize(logits->top.tokens); ++i)
        postings.add(run_->vocabulary.text(logits->top.tokens[i]), i / logits->per_feature, logits->top.values[i]);
    }
    return postings;
  }

  const RunReader* run_;
  Index most_postings_;
  /// By row.
  std::vector<std::vector<Index>> shown_texts_;
  std::vector<double> fractions_;
  std::vector<TokenType> types_;
  std::vector<std::string> texts_;
  std::map<std::string, Index> numbers_;
  /// By field and row: the label that holds most of the feature's activation, or -1.
  std::vector<std::vector<Index>> leading_;
  Postings tokens_{most_postings_}, words_{most_postings_}, labels_{most_postings_}, items_{most_postings_};
};

}  // namespace

void write_indexes(const RunReader& run, const HeldText& text, ReportFiles& files) {
  Indexes indexes(run);
  Progress progress("report's index", "features", run.graphs.size());
  run.graphs.for_each_batch({0, run.graphs.size()}, {.nodes = true, .roles = !run.profiles}, [&](const auto& batch) {
    const std::vector<Profile> profiles = profiles_of(batch, run.profiles);
    const std::vector<ScoredMotif> motifs = motifs_of(batch, run.motifs);
    for (std::size_t i = 0; i < batch.size(); ++i) indexes.add(batch[i], profiles[i], motifs[i]);
    progress.advance(std::ssize(batch));
  });
  files.write_data("index", indexes.index(1, text));
  if (const Index stride = preview_stride(run.graphs.size()); stride > 1)
    files.write_data("index-preview", indexes.index(stride, text));
  files.write(ReportFiles::data_file("search"), ReportFiles::data_script("search", indexes.take_search()));
}

void write_names(const RunReader& run, ReportFiles& files) {
  const auto write = [&](const std::string& name, Index stride) {
    const std::vector<FeatureId> ids = subset(run.feature_ids, every_nth_row(run.graphs.size(), stride));
    JsonText json;
    json.open("{").key("texts").list(ids, [&](FeatureId id) { json.text(run.name_of(id).text); });
    json.key("scores").list(ids, [&](FeatureId id) { json.figure(run.name_of(id).score); });
    files.write(ReportFiles::data_file(name), ReportFiles::data_script(name, json.close('}').str()));
  };
  write("names", 1);
  if (const Index stride = preview_stride(run.graphs.size()); stride > 1) write("names-preview", stride);
}

}  // namespace mechgraph

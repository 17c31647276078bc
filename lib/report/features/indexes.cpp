#include "report/features/indexes.hpp"

#include <map>
#include <ranges>

#include "report/features/details.hpp"
#include "report/features/feature_data.hpp"

namespace mechgraph {
namespace {

constexpr Index texts_in_a_label = 3;
/// A smaller share of a word or a label is not worth finding.
constexpr double least_searched_share = 0.02;

/// From texts to the rows that have them.
class Postings {
 public:
  void add(const std::string& text, Index row, const Json& figure) {
    Json& pairs = rows_[text];
    pairs.push_back(row);
    pairs.push_back(figure);
  }

  void add_percent(const std::string& text, Index row, double share) { add(text, row, std::lround(100 * share)); }

  Json to_json() const {
    Json list = Json::array();
    for (const auto& [text, pairs] : rows_) list.push_back(Json::array({text, pairs}));
    return list;
  }

 private:
  std::map<std::string, Json> rows_;
};

class Indexes {
 public:
  explicit Indexes(const RunReader& run) : run_(&run), leading_(run.label_table().fields.size()) {}

  void add(const FeatureGraph& graph, const Profile& profile) {
    index_["tokens"].push_back(label_of(profile));
    index_["fraction"].push_back(rounded(graph.fraction));
    if (run_->vocabulary.is_known()) index_["type"].push_back(run_->vocabulary.type_of(graph));
    for (const auto& [token, share] : profile.tokens) tokens_.add_percent(run_->vocabulary.text(token), row_, share);
    for (const Word& word : profile.words) {
      if (word.share >= least_searched_share) words_.add_percent(word.text, row_, word.share);
    }
    if (run_->sources) add_labels(profile);
    ++row_;
  }

  Json index() const {
    Json index = index_;
    index.update({{"ids", run_->feature_ids},
                  {"chunk", features_per_chunk},
                  {"texts", texts_},
                  {"type_names", token_type_names},
                  {"fields", fields()}});
    return index;
  }

  Json search() const {
    Json search{{"tokens", tokens_.to_json()},
                {"words", words_.to_json()},
                {"labels", labels_.to_json()},
                {"promoted", promoted()},
                {"verdicts", run_->graphs.verdicts()}};
    for (std::size_t i = 0; i < verdict_names.size(); ++i)
      search["verdict_names"].push_back(verdict_phrase(static_cast<Verdict>(i)));
    return search;
  }

 private:
  /// Numbers among `texts_` of what it fires on. Where that is a part of a character, of its words.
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

  void add_labels(const Profile& profile) {
    const LabelTable& table = run_->label_table();
    for (std::vector<Index>& of_field : leading_) of_field.push_back(-1);
    for (const auto& [id, share] : profile.labels) {
      const Label& label = table.labels.at(id);
      if (share > 0.5) leading_[label.field].back() = id;
      if (share >= least_searched_share && share > 1.001 * label.share)
        labels_.add_percent(table.text(id), row_, share);
    }
  }

  /// Those that tell features apart, the user's first. Their `values` come by how many features each leads, and `of`
  /// has for each row the place of the value that holds most of its activation, or -1.
  Json fields() const {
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
      for (const Index label : leading_[field]) entry["of"].push_back(places[label]);
      fields.push_back(entry);
    }
    return fields;
  }

  Json promoted() const {
    Postings postings;
    if (const std::optional<ExtremeLogits> logits = read_logits(run_->folder.logits(), {0, row_})) {
      for (Index i = 0; i < std::ssize(logits->top.tokens); ++i)
        postings.add(run_->vocabulary.text(logits->top.tokens[i]), i / logits->per_feature,
                     rounded(logits->top.values[i]));
    }
    return postings.to_json();
  }

  const RunReader* run_;
  Index row_ = 0;
  Json index_;
  std::vector<std::string> texts_;
  std::map<std::string, Index> numbers_;
  /// By field and row: the label that holds most of the feature's activation, or -1.
  std::vector<std::vector<Index>> leading_;
  Postings tokens_, words_, labels_;
};

}  // namespace

void write_indexes(const RunReader& run, ReportFiles& files) {
  Indexes indexes(run);
  run.graphs.for_each_batch({0, run.graphs.size()}, [&](const std::vector<FeatureGraph>& batch) {
    const std::vector<Profile> profiles = profiles_of(batch, run.profiles);
    for (std::size_t i = 0; i < batch.size(); ++i) indexes.add(batch[i], profiles[i]);
  });
  files.write_data("index", indexes.index());
  files.write_data("search", indexes.search());
}

}  // namespace mechgraph

#include "features/profiles/group_names.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/strings.hpp"
#include "io/utf8.hpp"
#include "load/text/words.hpp"

namespace mechgraph {
namespace {

constexpr std::size_t words_in_a_name = 4;
constexpr Index longest_word = 24;
/// A share of the best word's score. A word that scores less would only blur the name.
constexpr double least_score = 0.1;
/// A label that nearly the whole corpus has says nothing.
constexpr double least_label_lift = 1.2;

/// File names are kept out of groups' names, which get into figures that are published.
bool is_file_name(const LabelTable& table, const Label& label) {
  return label.field == 0 && table.fields.front() == "file";
}

std::string label_in_a_name(const std::string& value) {
  return shortened(printable(value), longest_word);
}

/// Turns tokens into words, as if all tokens were equally common in the corpus.
std::vector<Word> words_of_tokens(const std::vector<Share>& tokens, const Vocabulary& vocabulary) {
  std::vector<Word> words;
  for (const auto& [token, share] : tokens) {
    const std::string text = vocabulary.text(token);
    const std::string word = trim(text).empty() ? replace_all(text, " ", "␣") : std::string(trim(text));
    words.push_back({printable(replace_all(replace_all(word, "\n", "↵"), "\t", "⇥")), share, 1e-6F});
  }
  return words;
}

class GroupSums {
 public:
  void add(const Profile& profile) {
    ++members_;
    words_.add(profile, 1);
    for (const Share& label : profile.labels) labels_[label.item] += label.share;
  }

  const TypicalWords& words() const { return words_; }

  /// `meaning` may be empty.
  std::string name(const LabelTable& table, const std::string& meaning, const char* otherwise) const {
    if (words_.is_of_high_norms()) return high_norm_name;
    const std::string label = leading_label(table);
    if (meaning.empty()) return label.empty() ? otherwise : label;
    return fmt::format("{}{}{}", label, label.empty() ? "" : ": ", meaning);
  }

 private:
  /// The user's fields come in their order, and before a synthetic text's register.
  std::string leading_label(const LabelTable& table) const {
    std::map<Index, std::string> by_field;
    for (const auto& [id, sum] : labels_) {
      if (id >= std::ssize(table.labels)) continue;  // sources.h5 has been deleted
      const Label& label = table.labels[id];
      if (!is_file_name(table, label) && sum / members_ > std::max(0.5, least_label_lift * label.share))
        by_field[label.field == 0 ? std::ssize(table.fields) : label.field] = label.value;
    }
    return by_field.empty() ? "" : label_in_a_name(by_field.begin()->second);
  }

  double members_ = 0;
  TypicalWords words_;
  std::map<std::int32_t, double> labels_;
};

std::vector<GroupSums> sum_groups(const std::vector<FeatureId>& features, const Labels& groups,
                                  const ProfileFile& profiles, const Vocabulary* tokens_as_words = nullptr) {
  std::vector<GroupSums> sums(group_count(groups));
  profiles.for_each(features, [&](Index row, Profile& profile) {
    if (tokens_as_words != nullptr) profile.words = words_of_tokens(profile.tokens, *tokens_as_words);
    if (groups[row] != unassigned) sums[groups[row]].add(profile);
  });
  return sums;
}

}  // namespace

void TypicalWords::add(const Profile& profile, double weight) {
  weight_ += weight;
  if (is_high_norm(profile.high_norm_share)) {
    high_norm_weight_ += weight;
    return;
  }
  for (const Word& word : profile.words)
    words_.try_emplace(word.text, 0, word.in_corpus).first->second.count += weight * word.share;
}

std::vector<std::string> TypicalWords::best(std::size_t most) const {
  if (is_of_high_norms()) return {high_norm_name};
  std::vector<std::pair<double, std::string>> ranked;  // by negated score
  for (const auto& [text, sum] : words_) {
    const double lift = sum.count / weight_ / sum.in_corpus;
    if (lift > 1) ranked.emplace_back(-sum.count * std::log(lift), text);
  }
  std::ranges::sort(ranked);
  std::vector<std::string> words;
  std::set<std::string> taken;
  for (const auto& [score, text] : ranked) {
    if (words.size() == most || score > least_score * ranked.front().first) break;
    if (!taken.insert(lower_case(text)).second) continue;
    const std::string word = shortened(text, longest_word);
    words.push_back(is_lettered(text) ? word : fmt::format("“{}”", word));
  }
  return words;
}

std::vector<std::string> name_by_motifs(const std::vector<FeatureId>& features, const Labels& groups,
                                        const std::vector<std::string>& motif_names, const ProfileFile& profiles,
                                        const LabelTable& table) {
  std::vector<std::string> names;
  for (const GroupSums& group : sum_groups(features, groups, profiles))
    names.push_back(group.name(table, motif_names.at(names.size()), no_motif));
  return names;
}

std::vector<std::string> name_by_words(const std::vector<FeatureId>& features, const Labels& groups,
                                       const ProfileFile& profiles, const LabelTable& table,
                                       const Vocabulary* tokens_as_words) {
  std::vector<std::string> names;
  for (const GroupSums& group : sum_groups(features, groups, profiles, tokens_as_words)) {
    const std::string words = fmt::to_string(fmt::join(group.words().best(words_in_a_name), ", "));
    names.push_back(group.name(table, words, "no typical word"));
  }
  return names;
}

std::set<std::string> file_labels(const LabelTable& table) {
  std::set<std::string> labels;
  for (const Label& label : table.labels) {
    if (is_file_name(table, label)) labels.insert(label_in_a_name(label.value));
  }
  return labels;
}

}  // namespace mechgraph

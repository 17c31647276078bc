#include "features/studies/word_labels.hpp"

#include "base/strings.hpp"
#include "features/activations/reader.hpp"
#include "features/graphs/vocabulary.hpp"
#include "load/corpus/corpus_files.hpp"
#include "load/documents/treebank.hpp"
#include "load/text/unicode_forms.hpp"

namespace mechgraph {
namespace {

constexpr Index least_activations = 10;

/// Tokenizers add and drop these.
bool is_blank(char byte) {
  return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

struct ActivationByLabel {
  Index count = 0;
  double whole = 0;
  std::map<std::int32_t, double> sums;
};

}  // namespace

std::vector<Path> treebanks_among(const std::vector<Path>& paths) {
  std::vector<Path> files = list_corpus_files(paths).texts;
  std::erase_if(files,
                [](const Path& file) { return is_hub_address(file) || !is_treebank(file, InputStream(file).peek()); });
  return files;
}

WordLabels::WordLabels(const std::vector<Path>& treebanks, const std::string& field) {
  std::map<std::string, std::int32_t> numbers{{"", unassigned}};
  for (const Path& file : treebanks) {
    InputStream input(file);
    TreebankReader reader(input, field);
    while (!input.peek().empty()) {
      const std::vector<LabelledWord> words = reader.next();
      // Some tokenizers compose accents.
      for (const bool composes : {false, true}) {
        std::string text;
        Labels labels;
        for (const LabelledWord& word : words) {
          const auto [number, is_new] = numbers.try_emplace(word.label, names_.size());
          if (is_new) names_.push_back(word.label);
          std::ranges::remove_copy_if(composes ? to_nfc(word.form) : word.form, std::back_inserter(text), is_blank);
          labels.resize(text.size(), number->second);
        }
        documents_.try_emplace(std::move(text), std::move(labels));
      }
    }
  }
  if (names_.size() >= 2) return;
  bad_input(
      "the words of {} have {} in the field {}. Name another with --labels.field: upos, xpos, lemma, deprel, or a key "
      "such as Number",
      treebanks.front().string(), names_.empty() ? "no label" : "only the label " + names_.front(), field);
}

std::optional<Labels> WordLabels::of_tokens(const Ragged<char>& spelled) const {
  std::string text;
  std::ranges::remove_copy_if(spelled.values, std::back_inserter(text), is_blank);
  const auto found = documents_.find(text);
  if (found == documents_.end()) return std::nullopt;
  Labels labels;
  Index end = 0;
  for (Index token = 0; token < spelled.rows(); ++token) {
    const Index bytes = std::ssize(spelled[token]) - std::ranges::count_if(spelled[token], is_blank);
    end += bytes;
    labels.push_back(bytes == 0 ? unassigned : found->second[end - 1]);
  }
  return labels;
}

FeatureLabels label_features(const Activations& activations, const WordLabels& words) {
  const Vocabulary vocabulary(activations.vocabulary());
  ActivationReader reader(activations.folder());
  std::vector<ActivationByLabel> features(reader.manifest().d_sae);
  FeatureLabels found;
  for (const PartInfo& part : reader.manifest().parts) {
    Slice slice = reader.read_tokens({part.first_position, part.first_position + part.tokens});
    slice.document_starts.push_back(part.first_position + part.tokens);
    for (std::size_t i = 0; i + 1 < slice.document_starts.size(); ++i) {
      const Range document{slice.document_starts[i], slice.document_starts[i + 1]};
      const std::optional<Labels> labels = words.of_tokens(
          vocabulary.spell(std::span(slice.tokens).subspan(document.begin - part.first_position, document.size())));
      if (!labels) continue;
      found.tokens += document.size();
      const SparseCodes codes = reader.read_codes(document);
      for (Index token = 0; token < codes.rows(); ++token) {
        for (const auto [feature, value] : codes[token]) {
          if (value < 0) continue;
          ++features[feature].count;
          features[feature].whole += value;
          features[feature].sums[(*labels)[token]] += value;
        }
      }
    }
  }
  for (const auto& [count, whole, sums] : features) {
    const auto most = std::ranges::max_element(sums, {}, [](const auto& entry) { return entry.second; });
    const bool has_label = count >= least_activations && most->second > whole / 2;
    found.labels.push_back(has_label ? most->first : unassigned);
    found.shares.push_back(has_label ? most->second / whole : NAN);
  }
  return found;
}

}  // namespace mechgraph

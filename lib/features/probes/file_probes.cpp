#include "features/probes/file_probes.hpp"

#include <ATen/ops/zeros.h>

#include <ranges>

#include "base/strings.hpp"
#include "engine/statistics/auc.hpp"

namespace mechgraph {
namespace {

/// `score` says which probe gave the `predictions`, which are for the task's test texts.
ProbeScore judged(ProbeScore score, const ProbeTask& task, const std::vector<double>& predictions) {
  std::vector<double> of_new;
  std::vector<bool> truth;
  for (std::size_t i = 0; i < predictions.size(); ++i) {
    if (task.is_copy[i]) continue;
    of_new.push_back(predictions[i]);
    truth.push_back(task.is_positive[i]);
  }
  const Auc auc = Auc::of(of_new, truth);
  score.task = task.name;
  score.auc = auc.value;
  score.error = auc.error;
  score.auc_with_copies = Auc::of(predictions, task.is_positive).value;
  return score;
}

}  // namespace

FileProbes::FileProbes(const LabelledFile& file, const Tokenizer& tokenizer, const InputRecipe& recipe) : file_(&file) {
  const auto room = static_cast<std::size_t>(recipe.context_size - (recipe.prepend_bos ? 1 : 0));
  for (const CorpusDocument& text : file.texts) {
    const std::vector<TokenId> ids = text.ids.empty() ? tokenizer.encode(text.text) : text.ids;
    cut_texts_ += ids.size() > room ? 1 : 0;
    texts_.push_back(std::span(ids).last(std::min(ids.size(), room)));
  }
}

std::map<Index, Tensor> FileProbes::last_inputs(LoadedDictionaries& loaded, const std::map<Index, Index>& widths,
                                                const std::function<void(double)>& on_progress) const {
  std::map<Index, Tensor> found;
  for (const auto [member, width] : widths) found[member] = at::zeros({texts_.rows(), width});
  const auto keys = std::views::keys(widths);
  const auto text_at = [&](Index place) {
    return std::ranges::upper_bound(texts_.offsets, place) - texts_.offsets.begin() - 1;
  };
  loaded.read(texts_, std::vector(keys.begin(), keys.end()),
              [&](Index member, const Tensor& inputs, const Tensor& /*targets*/, std::span<const Index> places) {
                std::vector<Index> rows;
                std::vector<Index> texts;
                for (std::size_t row = 0; row < places.size(); ++row) {
                  const Index text = text_at(places[row]);
                  if (row + 1 < places.size() && places[row + 1] < texts_.offsets[text + 1]) continue;
                  rows.push_back(static_cast<Index>(row));
                  texts.push_back(text);
                }
                const Tensor last = inputs.index_select(0, to_tensor(rows, {}).to(inputs.device()));
                found[member].index_copy_(0, to_tensor(texts, {}), last.cpu());
                on_progress(static_cast<double>(places.back()) / texts_.total());
              });
  return found;
}

void FileProbes::add_words(const Tokenizer& tokenizer, std::vector<ProbeScore>& scores) const {
  // Tokens that differ only in letter case and spaces are one word.
  std::unordered_map<std::string, TokenId> ids;
  Ragged<TokenId> words = texts_;
  for (TokenId& token : words.values)
    token = ids.try_emplace(lower_case(trim(tokenizer.decode({&token, 1}))), token).first->second;
  for (const ProbeTask& task : file_->tasks)
    scores.push_back(judged({.probe = word_probe}, task, probe_words(words, task.rows)));
}

void FileProbes::add_activations(const Tensor& inputs, const std::string& hook, std::vector<ProbeScore>& scores) const {
  for (const ProbeTask& task : file_->tasks)
    scores.push_back(judged({.probe = activation_probe, .source = hook}, task, probe_activations(inputs, task.rows)));
}

void FileProbes::add_features(const SparseCodes& codes, const std::string& member, const std::vector<Index>& ks,
                              Index seed, std::vector<ProbeScore>& scores) const {
  for (const ProbeTask& task : file_->tasks) {
    const auto add = [&](const char* probe, const ProbeRows& rows, Index k) {
      const std::vector<FeatureId> features = most_telling_features(codes, rows, k);
      scores.push_back(judged({.probe = probe, .source = member, .k = k, .features = features}, task,
                              probe_features(codes, features, rows)));
    };
    for (const Index k : ks) add(feature_probe, task.rows, k);
    ProbeRows shuffled = task.rows;
    Random(seed, task.name).shuffle(shuffled.train);
    add(shuffled_probe, shuffled, ks.back());
  }
}

}  // namespace mechgraph

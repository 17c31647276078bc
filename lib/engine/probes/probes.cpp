#include "engine/probes/probes.hpp"

#include <ATen/ops/zeros.h>

#include <array>
#include <cmath>
#include <map>
#include <ranges>
#include <set>
#include <unordered_map>

#include "engine/probes/logistic.hpp"
#include "engine/statistics/auc.hpp"

namespace mechgraph {
namespace {

constexpr int strengths = 10;

/// From 1e-5 to 1e5.
double strength(int number) {
  return std::pow(10.0, -5 + 10.0 * number / (strengths - 1));
}

struct Fold {
  std::vector<Index> fitted, held_back;
};

/// The last fifth, up to 100. That would be too few of under 128 texts, which are held back a sixth at a time.
std::vector<Fold> folds_of(const std::vector<bool>& is_positive) {
  const Index count = std::ssize(is_positive);
  std::vector<Fold> folds(count < 128 ? 6 : 1);
  std::array<Index, 2> seen{};
  for (Index row = 0; row < count; ++row) {
    const Index turn = seen[is_positive[row] ? 1 : 0]++ % std::ssize(folds);
    for (Index fold = 0; fold < std::ssize(folds); ++fold) {
      const bool is_held = folds.size() > 1 ? fold == turn : row >= count - std::min<Index>(count / 5, 100);
      (is_held ? folds[fold].held_back : folds[fold].fitted).push_back(row);
    }
  }
  return folds;
}

Tensor rows_at(const Tensor& table, const std::vector<Index>& rows) {
  return table.index_select(0, to_tensor(rows, {}));
}

/// `table` has a row for each text, as the penalty wants it.
std::vector<double> probe_table(const Tensor& table, Penalty penalty, const ProbeRows& rows) {
  const Tensor train = rows_at(table, rows.train);
  const Tensor labels =
      to_tensor(std::vector<Index>(rows.is_positive.begin(), rows.is_positive.end()), {}).to(at::kDouble);
  std::array<double, strengths> sums{};
  std::array<Logistic, strengths> fits;
  for (const auto& [fitted, held_back] : folds_of(rows.is_positive)) {
    const Tensor columns = penalty == Penalty::l1 ? train : train.index_select(1, to_tensor(fitted, {}));
    const Tensor own = rows_at(columns, fitted);
    const Tensor own_labels = rows_at(labels, fitted);
    const Tensor held_rows = rows_at(columns, held_back);
    std::vector<bool> truth;
    truth.reserve(held_back.size());
    for (const Index row : held_back) truth.push_back(rows.is_positive[row]);
    Logistic fit;
    for (int number = 0; number < strengths; ++number) {
      fits[number] = fit = fit_logistic(own, own_labels, penalty, strength(number), fit);
      sums[number] += Auc::of(to_vector<double>(fit.scores(held_rows)), truth).value;
      if (penalty == Penalty::l2_by_kernel)
        fits[number].weights = labels.new_zeros(labels.sizes()).index_copy_(0, to_tensor(fitted, {}), fit.weights);
    }
  }
  // Of equal ones, the weakest penalty.
  const auto best = static_cast<int>(std::ranges::max_element(std::views::reverse(sums)).base() - sums.begin() - 1);
  return to_vector<double>(
      fit_logistic(train, labels, penalty, strength(best), fits[best]).scores(rows_at(table, rows.test)));
}

}  // namespace

std::vector<FeatureId> most_telling_features(const SparseCodes& codes, const ProbeRows& rows, Index count) {
  struct Sums {
    double difference = 0, all = 0, nonzeros = 0;
  };
  const auto positives = static_cast<double>(std::ranges::count(rows.is_positive, true));
  std::map<FeatureId, Sums> sums;
  for (std::size_t i = 0; i < rows.train.size(); ++i) {
    const double weight = rows.is_positive[i] ? 1 / positives : -1 / (std::ssize(rows.train) - positives);
    for (const auto [feature, value] : codes[rows.train[i]]) {
      Sums& own = sums[feature];
      own = {own.difference + weight * value, own.all + value, own.nonzeros + 1};
    }
  }
  std::vector<std::pair<double, FeatureId>> ranked;
  ranked.reserve(sums.size());
  for (const auto& [feature, own] : sums)
    ranked.emplace_back(-std::abs(own.difference) * own.nonzeros / own.all, feature);
  std::ranges::sort(ranked);
  ranked.resize(std::min(count, std::ssize(ranked)));
  return column(ranked, &std::pair<double, FeatureId>::second);
}

std::vector<double> probe_features(const SparseCodes& codes, std::span<const FeatureId> features,
                                   const ProbeRows& rows) {
  if (features.empty()) return std::vector<double>(rows.test.size());
  std::unordered_map<FeatureId, Index> columns;
  for (const FeatureId feature : features) columns.emplace(feature, columns.size());
  const Tensor table = at::zeros({codes.rows(), std::ssize(features)}, at::kDouble);
  const std::span<double> cells = elements<double>(table);
  for (Index row = 0; row < codes.rows(); ++row) {
    for (const auto [feature, value] : codes[row]) {
      if (const auto found = columns.find(feature); found != columns.end())
        cells[row * features.size() + found->second] = value;
    }
  }
  return probe_table(table, Penalty::l1, rows);
}

std::vector<double> probe_activations(const Tensor& activations, const ProbeRows& rows) {
  // The bias takes up any shift, and the kernel of centred activations is better conditioned.
  const Tensor centred = activations.sub(rows_at(activations, rows.train).mean(0)).to(at::kDouble);
  return probe_table(centred.mm(rows_at(centred, rows.train).t()), Penalty::l2_by_kernel, rows);
}

std::vector<double> probe_words(const Ragged<TokenId>& words, const ProbeRows& rows) {
  const Index trained = std::ssize(rows.train);
  const auto distinct = [&](Index text) { return std::set(words[text].begin(), words[text].end()); };
  // For each word, the training texts that have it.
  std::unordered_map<TokenId, std::vector<Index>> holders;
  for (Index i = 0; i < trained; ++i) {
    for (const TokenId word : distinct(rows.train[i])) holders[word].push_back(i);
  }
  const Tensor kernel = at::zeros({words.rows(), trained}, at::kDouble);
  const Tensor lengths = at::zeros({words.rows()}, at::kDouble);
  for (Index text = 0; text < words.rows(); ++text) {
    const std::span<double> products = elements<double>(kernel).subspan(text * trained, trained);
    for (const TokenId word : distinct(text)) {
      const auto found = holders.find(word);
      if (found == holders.end()) continue;
      const double rarity = 1 + std::log((1.0 + trained) / (1.0 + std::ssize(found->second)));
      for (const Index holder : found->second) products[holder] += rarity * rarity;
      elements<double>(lengths)[text] += rarity * rarity;
    }
  }
  lengths.clamp_min_(1).sqrt_();
  return probe_table(kernel.div_(lengths.unsqueeze(1)).div_(rows_at(lengths, rows.train)), Penalty::l2_by_kernel, rows);
}

}  // namespace mechgraph

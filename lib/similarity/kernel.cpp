#include "similarity/cosine_kernel.hpp"

#include <numeric>

namespace mechgraph {

CosineKernel::CosineKernel(FeatureMap map) : rows_(std::move(map)) {
  std::vector<std::int64_t> keys = column(rows_.values, &MapEntry::key);
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());

  postings_.offsets.assign(keys.size() + 1, 0);
  for (Index item = 0; item < size(); ++item) {
    const auto row = std::span(rows_.values).subspan(rows_.offsets[item], rows_.range(item).size());
    std::ranges::sort(row, {}, &MapEntry::key);
    scale_to_length(row, 1);
    for (MapEntry& entry : row) {
      entry.key = std::ranges::lower_bound(keys, entry.key) - keys.begin();
      ++postings_.offsets[entry.key + 1];
    }
  }
  std::partial_sum(postings_.offsets.begin(), postings_.offsets.end(), postings_.offsets.begin());
  postings_.values.resize(postings_.total());
  std::vector<Index> next = postings_.offsets;
  for (std::int32_t item = 0; item < size(); ++item) {
    for (const MapEntry& entry : rows_[item]) postings_.values[next[entry.key]++] = {item, entry.value};
  }
}

void CosineKernel::compute(Range rows, std::span<float> out) const {
#pragma omp parallel
  {
    std::vector<double> sums(size());
#pragma omp for schedule(dynamic, 8)
    for (Index row = rows.begin; row < rows.end; ++row) {
      for (const MapEntry& entry : rows_[row]) {
        for (const Posting& posting : postings_[entry.key]) sums[posting.item] += entry.value * posting.value;
      }
      float* const target = out.data() + (row - rows.begin) * size();
#pragma omp simd
      for (std::size_t i = 0; i < sums.size(); ++i) {
        target[i] = static_cast<float>(sums[i]);
        sums[i] = 0;
      }
    }
  }
}

}  // namespace mechgraph

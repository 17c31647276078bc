#include "similarity/kernel.hpp"

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>
#include <numeric>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

constexpr Index tile_width = 32;
/// A key is common if at least one column in this many has it. A dense product is about that much faster than postings.
constexpr Index common_share = 8;

struct KeyNumbers {
  boost::unordered_flat_map<std::int64_t, std::int32_t> number;
  Index common = 0;
};

KeyNumbers number_keys(const FeatureMap& columns) {
  KeyNumbers keys;
  for (const MapEntry& entry : columns.values) ++keys.number[entry.key];
  const auto is_common = [&](const auto& counted) { return counted.second * common_share >= columns.rows(); };
  keys.common = std::ranges::count_if(keys.number, is_common);
  std::int32_t next_common = 0;
  auto next_rare = static_cast<std::int32_t>(keys.common);
  for (auto& counted : keys.number) counted.second = is_common(counted) ? next_common++ : next_rare++;
  return keys;
}

template <typename Entry>
void multiply_tile(const float* tile, std::span<const Entry> row, double* out) {
  vectorized([=](auto /*lanes*/) {
    std::array<double, tile_width> sums{};
    for (const Entry& entry : row) {
      const float* values = tile + entry.index * tile_width;
      const double weight = entry.value;
      // Unrolled, so that the sums stay in registers.
#pragma GCC unroll 32
      for (Index i = 0; i < tile_width; ++i) sums[i] += weight * values[i];
    }
#pragma GCC unroll 32
    for (Index i = 0; i < tile_width; ++i) out[i] = sums[i];
  });
}

void scale(const double* sums, double factor, const double* factors, std::span<float> out) {
  vectorized([=](auto /*lanes*/) {
#pragma omp simd
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = static_cast<float>(sums[i] * (factor * factors[i]));
  });
}

}  // namespace

Kernel::Kernel(const FeatureMap& rows, const FeatureMap& columns, Normalization normalization)
    : normalization_(normalization) {
  const KeyNumbers keys = number_keys(columns);
  common_keys_ = keys.common;
  std::vector<std::int32_t> numbers;
  numbers.reserve(columns.total());
  for (const MapEntry& entry : columns.values) numbers.push_back(keys.number.at(entry.key));
  index_columns(columns, numbers, std::ssize(keys.number));

  std::vector<float> values;
  std::vector<Entry> rare;
  rows_.values.reserve(rows.total());
  for (Index row = 0; row < rows.rows(); ++row) {
    row_lengths_.push_back(round_row(rows[row], normalization, values));
    rare.clear();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto key = keys.number.find(rows[row][i].key);
      if (key != keys.number.end())
        (key->second < common_keys_ ? rows_.values : rare).push_back({key->second, values[i]});
    }
    rows_.push_back(rare);
  }
}

void Kernel::index_columns(const FeatureMap& columns, const std::vector<std::int32_t>& keys, Index key_count) {
  tiles_.resize(ceil_div(columns.rows(), tile_width) * common_keys_ * tile_width);
  postings_.offsets.assign(key_count + 1, 0);
  for (const std::int32_t key : keys) postings_.offsets[key + 1] += key < common_keys_ ? 0 : 1;
  std::partial_sum(postings_.offsets.begin(), postings_.offsets.end(), postings_.offsets.begin());
  postings_.values.resize(postings_.total());

  std::vector<Index> next = postings_.offsets;
  std::vector<float> values;
  auto key = keys.begin();
  for (std::int32_t column = 0; column < columns.rows(); ++column) {
    column_lengths_.push_back(round_row(columns[column], normalization_, values));
    column_factors_.push_back(column_lengths_.back().factor);
    for (const float value : values) {
      if (*key < common_keys_) {
        tiles_[(column / tile_width * common_keys_ + *key) * tile_width + column % tile_width] = value;
      } else {
        postings_.values[next[*key]++] = {column, value};
      }
      ++key;
    }
  }
}

void Kernel::normalize(Index row, std::span<const double> sums, std::span<float> out) const {
  const RoundedLength mine = row_lengths_[row];
  if (normalization_ != Normalization::jaccard) {
    scale(sums.data(), mine.factor, column_factors_.data(), out);
    return;
  }
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = normalized(sums[i], mine, column_lengths_[i], normalization_);
}

void Kernel::compute(Range rows, std::span<float> out) const {
  const Index tiles = ceil_div(columns(), tile_width);
  const Index stride = tiles * tile_width;
  thread_local std::vector<double> sums;  // [rows, stride]
  sums.resize(std::max<Index>(std::ssize(sums), rows.size() * stride));
  std::vector<std::span<const Entry>> common;
  for (Index row = rows.begin; row < rows.end; ++row) {
    const auto is_common = [&](const Entry& entry) { return entry.index < common_keys_; };
    common.emplace_back(rows_[row].begin(), std::ranges::partition_point(rows_[row], is_common));
  }
  for (Index tile = 0; tile < tiles; ++tile) {
    for (Index i = 0; i < rows.size(); ++i) {
      multiply_tile(tiles_.data() + tile * common_keys_ * tile_width, common[i], &sums[i * stride + tile * tile_width]);
    }
  }
  for (Index i = 0; i < rows.size(); ++i) {
    const std::span<double> row = std::span(sums).subspan(i * stride, columns());
    const std::span<const Entry> rare = rows_[rows.begin + i].subspan(common[i].size());
    // Most lists are short and far apart, so waiting for them would take longer than adding them.
    for (const Entry& entry : rare) __builtin_prefetch(postings_[entry.index].data());
    for (const Entry& entry : rare) {
      const double weight = entry.value;
      for (const Entry& posting : postings_[entry.index]) row[posting.index] += weight * posting.value;
    }
    normalize(rows.begin + i, row, out.subspan(i * columns(), columns()));
  }
}

void Kernel::visit_rows(Range rows, const RowVisitor& visit) const {
#pragma omp parallel
  {
    std::vector<float> values(block * columns());
#pragma omp for schedule(dynamic)
    for (Index first = rows.begin; first < rows.end; first += block) {
      const Range few{first, std::min(first + block, rows.end)};
      compute(few, values);
      for (Index i = 0; i < few.size(); ++i) visit(first + i, std::span(values).subspan(i * columns(), columns()));
    }
  }
}

Eigen::VectorXd Kernel::factored_product(const Eigen::VectorXd& vector) const {
  std::vector<double> by_key(postings_.rows());
  for (Index row = 0; row < rows(); ++row) {
    const double weight = vector[row] * row_lengths_[row].factor;
    for (const Entry& entry : rows_[row]) by_key[entry.index] += weight * entry.value;
  }
  Eigen::VectorXd product(rows());
#pragma omp parallel for
  for (Index row = 0; row < rows(); ++row) {
    double sum = 0;
    for (const Entry& entry : rows_[row]) sum += by_key[entry.index] * entry.value;
    product[row] = sum * row_lengths_[row].factor;
  }
  return product;
}

SymmetricProduct Kernel::product() const {
  if (normalization_ != Normalization::jaccard) {
    return [this](const Eigen::VectorXd& vector) { return factored_product(vector); };
  }
  // The matrix is kept while it takes at most 4 GiB.
  if (rows() <= 32'768) {
    const auto matrix = std::make_shared<std::vector<float>>(rows() * rows());
    visit_rows({0, rows()},
               [&](Index row, std::span<const float> values) { std::ranges::copy(values, &(*matrix)[row * rows()]); });
    return [matrix](const Eigen::VectorXd& vector) { return dense_product(*matrix)(vector); };
  }
  return [this](const Eigen::VectorXd& vector) {
    Eigen::VectorXd product(rows());
    visit_rows({0, rows()}, [&](Index row, std::span<const float> values) { product[row] = dot(values, vector); });
    return product;
  };
}

}  // namespace mechgraph

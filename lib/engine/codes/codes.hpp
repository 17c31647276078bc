#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/ragged.hpp"

namespace mechgraph {

/// The most features that a dictionary may have.
inline constexpr Index max_features = Index{1} << 24;

/// A dictionary that explains less is most likely fed wrongly.
inline constexpr double least_explained_variance = 0.5;

/// A token has a high norm if its activation vector is longer than this multiple of its batch's median.
inline constexpr float high_norm_ratio = 3;

struct Activation {
  FeatureId feature;
  float value;

  bool operator==(const Activation&) const = default;
};

/// A row per token: its nonzero activations, by rising feature id.
using SparseCodes = Ragged<Activation>;

/// Sums over tokens, from which explained variance follows. Masked tokens and outliers are not among them.
struct Reconstruction {
  double tokens = 0;
  double squared_error = 0;
  double squared_norm = 0;
  std::vector<double> sum;  ///< of the inputs, [d_in]

  void add(const Reconstruction& other);
  /// 1 - squared error / squared distance of the inputs from their mean. NaN where the inputs do not vary.
  double explained_variance() const;

  /// All sums as one array, to send or to store.
  std::vector<double> flatten() const;
  static Reconstruction unflatten(std::span<const double> flat);
};

struct Encoded {
  SparseCodes codes;
  Reconstruction reconstruction;
  /// The number of tokens at which the dictionary was not read. Their rows of `codes` are empty.
  Index masked = 0;
  /// The rows of `codes` whose tokens have a high norm, in order.
  std::vector<Index> high_norm_rows;
};

/// Runs of documents, each of which is cut into batches on its own.
using Texts = std::vector<const Ragged<TokenId>*>;
/// Gets the number of a text, and its codes for each of some dictionaries.
using TakeCodes = std::function<void(Index text, std::vector<Encoded> codes)>;
/// A model and its dictionaries together: from texts to the codes of their tokens, in one pass and in order. `members`
/// are places among the dictionaries.
using EncodeFunction =
    std::function<void(const Texts& texts, const std::vector<Index>& members, const TakeCodes& take)>;

}  // namespace mechgraph

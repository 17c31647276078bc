#pragma once

#include <map>

#include "engine/edges/batch_runner.hpp"
#include "engine/effects/placed_dictionary.hpp"
#include "engine/effects/sums.hpp"

// A head's output is its part of `hook_z` times its part of the output projection, and the decoder's rows are cut into
// heads in the same way. The dictionary reads all heads of the layer at once, including those outside the circuit. The
// bias term has all that is the same on every token: the dictionary's bias, the head's share of attention's bias, and
// under mean ablation the replacement. Under interchange it is 0. An edge from the input has a term for each token,
// which includes that of its position.

namespace mechgraph {

/// Where a dictionary reads a head or an MLP: the `hook_z` or the `hook_mlp_out` of its layer.
Hook hook_of_source(const EdgeGraph& graph, Index source);

/// Edges from one source, whose terms are summed.
struct Bundle {
  enum Part : Index { features, error, bias, parts };

  Index source;
  std::vector<Index> destinations;
  /// The bundle's places among the sums: one for each feature of the source's dictionary. The input has one for each
  /// token instead, and a source without a dictionary has none.
  Range terms;
  /// The first of three places among the sums, in the order of `Part`. `features` is the sum of all `terms`.
  Index totals;
};

/// By hook, the places of a dictionary's flattened `Reconstruction`.
using FitPlaces = std::map<Hook, Range>;

/// Splits the EAP-IG scores of edges into what dictionaries see in their sources.
///
/// A score is (the source's output - its replacement) . (the gradient at the destination), and the output is the
/// dictionary's features, plus its bias, plus its error. So the split is exact. A positive term helps the good answer.
class EdgeSplitter {
 public:
  /// The dictionaries are autoencoders of `hook_z` and `hook_mlp_out`. The model must outlive this, and keep its
  /// ablation.
  EdgeSplitter(const Checkpoint& checkpoint, MaskedModel& model, std::vector<PlacedDictionary> dictionaries,
               Device device);

  /// The memory that a splitter holds beside the model and the dictionaries.
  static Index weight_bytes(const Architecture& model);

  /// Cuts the prompts into batches that leave room for the gradients and codes.
  std::vector<Range> cut(Prompts prompts) const { return runner_->cut(prompts, 3); }
  /// The calls below work on these prompts.
  void load(Prompts prompts);

  /// Adds the dictionaries' fit in the full model to `sums`.
  void add_full_fit(const FitPlaces& places, std::span<double> sums) const { add_fit(full_, places, sums); }
  /// Runs the model with these gates, adds the bundles' terms, and adds the dictionaries' fit inside that model.
  /// Returns a score for every edge, as the model itself computes it; 0 for those of no bundle.
  std::vector<float> add_terms(const Gates& gates, std::span<const Bundle> bundles, Index steps,
                               const FitPlaces& places, std::span<double> sums);
  /// Adds to two sums: the logit differences, and the number of prompts that are right.
  void add_outcomes(const Gates& gates, std::span<double> sums);
  /// The attention patterns of the first prompt's last `tokens` tokens, [layers, heads, queries, keys], on the CPU.
  Tensor patterns(const Gates& gates, Index tokens);

 private:
  /// The weights that turn a layer's `NodeValues::heads` into their outputs.
  struct Layer {
    /// [heads x d_head, d_model], with one head's share of the bias; and what `NodeValues::heads` lacks of `hook_z`.
    Affine attention_out;
    Tensor value_bias;
  };
  using EncodedHooks = std::map<Hook, EncodedBatch>;
  /// A hook's activations less their replacement, as features + error + bias.
  struct Difference {
    std::optional<FeatureTerms> features;
    Tensor error;  ///< [rows, width]
    Tensor bias;   ///< [width]
  };

  const PlacedDictionary* dictionary_at(Hook hook) const;
  /// Without a dictionary, a reading has only its values. `rows` is null inside a masked model.
  EncodedBatch read(Hook hook, const NodeValues& inner, const TokenRows* rows) const;
  EncodedHooks read_all(const NodeValues& inner, const TokenRows& rows) const;
  void add_fit(const EncodedHooks& readings, const FitPlaces& places, std::span<double> sums) const;
  Difference difference_at(Hook hook, const EncodedBatch& reading) const;
  void add_input_terms(const Bundle& bundle, const Tensor& gradient, std::span<double> sums,
                       PendingSums& pending) const;
  void add_node_terms(const Bundle& bundle, const Tensor& gradient, const Difference& difference,
                      std::span<double> sums, PendingSums& pending) const;

  Architecture architecture_;
  BatchRunner* runner_;
  std::vector<PlacedDictionary> dictionaries_;
  Device device_;
  std::vector<Layer> layers_;

  /// The dictionaries' readings in the full model: on the loaded prompts, and under interchange on their corrupt
  /// versions.
  EncodedHooks full_, corrupt_;
};

}  // namespace mechgraph

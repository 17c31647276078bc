#pragma once

#include "load/families/family.hpp"
#include "load/hub/repository.hpp"
#include "load/models/tensor_files.hpp"

namespace mechgraph {

/// An adapter as peft saves it: LoRA, rsLoRA or DoRA, and the weights that were trained whole beside it.
///
/// It is checked against peft 0.22 on tiny models, with `rank_pattern`, `alpha_pattern`, trained biases,
/// `modules_to_save` and added tokens. Where the embedding is tied to the unembedding and the adapter changes one, the
/// other stays as it was, as in training. peft's own merge would change both.
class LoraAdapter {
 public:
  /// Downloads the adapter, and reads no values. Refuses by name any other kind, and what merging would not reproduce.
  LoraAdapter(Repository& repository, Architecture base);

  /// The base model's architecture, with the tokens that the adapter adds.
  const Architecture& architecture() const { return architecture_; }
  const std::string& sha256() const { return sha256_; }
  const Path& path() const { return file_.path(); }

  /// Refuses an adapter that changes a tensor which `is_needed`, and which is in none of the base model's files.
  void require_targets(const std::vector<TensorFile>& base,
                       const std::function<bool(std::string_view)>& is_needed) const;

  bool changes(const std::string& name) const { return changes_.contains(name); }
  /// A tensor of the merged model.
  Tensor load(const StoredTensors& base, const std::string& name, const Shape& shape) const;

 private:
  /// What becomes of one tensor. The strings name tensors of the adapter's file, and are empty where it has none.
  struct Change {
    std::string replacement;
    /// The tensor gains `scale` times B A. A bias has only B.
    std::string a, b;
    double scale = 0;
    /// DoRA's length of each output's weights.
    std::string magnitude;
    bool is_embedding = false;
  };

  void add(const std::string& key, const JsonFields& config);
  Tensor update(const Change& change, const Shape& shape, bool is_transposed) const;

  TensorFile file_;
  Architecture architecture_;
  /// Whether the base model has no unembedding but its embedding.
  bool was_tied_;
  /// By the tensor's name, without a prefix such as "model.".
  std::map<std::string, Change> changes_;
  std::string sha256_;
};

/// The tensors of a model with its adapter merged in.
StoredTensors merged_tensors(const std::shared_ptr<const LoraAdapter>& adapter, const StoredTensors& base);

}  // namespace mechgraph

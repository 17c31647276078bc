#pragma once

#include "engine/edges/masked_model.hpp"
#include "io/json_parser.hpp"
#include "io/safetensors.hpp"
#include "load/models/pretrained.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

namespace mechgraph {

/// Adds to a writer's row, or to a reader's column, the direction e[dimension] - e[dimension + 1].
inline void add_direction(const Tensor& vector, Index dimension, double length) {
  vector[dimension] += length;
  vector[dimension + 1] -= length;
}

struct PlantedPaths {
  /// Head 0.2 does the same as head 0.1.
  bool twin = false;
  /// Head 1.3 gives the answer too, straight from the first token.
  bool bypass = false;
  /// At 10 the model is sure of its answer from any one path.
  double gain = 1;
};

/// The tiny GPT-2 with small random weights, and one path planted in them. The first token's parity is in dimension 0.
/// Head 0.1 attends evenly and copies it to dimension 2, MLP 1 copies that to dimension 4, and the answers 1 and 2 read
/// it there. The tokens 10 to 49 come first, and those from 50 on fill the prompt.
inline PretrainedModel planted_model(const Scratch& folder, const PlantedPaths& paths = {}) {
  const Path weights = folder.copy(fixture("tiny-gpt2"), "model") / "model.safetensors";
  // With this epsilon and a gain of 100, a layer norm is the identity. Otherwise any large output matters by its
  // length.
  Json config = read_json(folder / "model/config.json");
  config["layer_norm_epsilon"] = 1e4;
  write_json(folder / "model/config.json", config);
  std::map<std::string, Tensor> tensors;
  const auto add = [&](const std::string& name, const Shape& shape, double scale) {
    return tensors[name] = normal_tensor(shape, Random(0, name)).mul(scale);
  };
  const Tensor embedding = add("wte.weight", {400, 32}, 0.3);
  embedding.narrow(1, 0, 6).zero_();
  embedding.narrow(0, 0, 10).zero_();
  for (Index token = 10; token < 50; ++token) add_direction(embedding[token], 0, token % 2 == 0 ? 1 : -1);
  add_direction(embedding[1], 4, 2);
  add_direction(embedding[2], 4, -2);
  add("wpe.weight", {64, 32}, 0);
  for (const std::string norm : {"ln_f", "h.0.ln_1", "h.0.ln_2", "h.1.ln_1", "h.1.ln_2"}) {
    add(norm + ".weight", {32}, 0).fill_(100);
    add(norm + ".bias", {32}, 0);
  }
  for (const std::string block : {"h.0.", "h.1."}) {
    for (const auto& [name, shape] : std::map<std::string, Shape>{{"attn.c_attn", {32, 96}},
                                                                  {"attn.c_proj", {32, 32}},
                                                                  {"mlp.c_fc", {32, 128}},
                                                                  {"mlp.c_proj", {128, 32}}}) {
      add(block + name + ".weight", shape, 0.002);
      add(block + name + ".bias", {shape[1]}, 0.1 * (name.ends_with("proj") ? 1 : 0));
    }
  }
  for (Index head = 1; head <= (paths.twin ? 2 : 1); ++head) {
    add_direction(tensors["h.0.attn.c_attn.weight"].select(1, 64 + 8 * head), 0, 1);
    add_direction(tensors["h.0.attn.c_proj.weight"][8 * head], 2, 1);
  }
  for (const Index unit : {0, 1}) {
    add_direction(tensors["h.1.mlp.c_fc.weight"].select(1, unit), 2, 1 - 2 * unit);
    add_direction(tensors["h.1.mlp.c_proj.weight"][unit], 4, paths.gain * (0.3 - 0.6 * unit));
  }
  if (paths.bypass) {
    add_direction(tensors["h.1.attn.c_attn.weight"].select(1, 64 + 8 * 3), 0, 1);
    add_direction(tensors["h.1.attn.c_proj.weight"][8 * 3], 4, paths.gain * 0.6);
  }
  std::vector<NamedFloats> named;
  named.reserve(tensors.size());
  for (const auto& [name, tensor] : tensors) named.push_back({name, tensor.sizes().vec(), elements<float>(tensor)});
  write_safetensors(weights, named);
  return locate_model({folder / "model"}, {});
}

inline std::vector<Prompt> planted_prompts() {
  std::vector<Prompt> prompts(40);
  for (TokenId i = 0; i < 40; ++i) {
    prompts[i] = {{10 + i, 50 + i, 100 + i % 7}, {10 + (i ^ 1), 50 + i, 100 + i % 7}, {1 + i % 2}, {2 - i % 2}};
  }
  return prompts;
}

}  // namespace mechgraph

#include "circuits/methods/methods.hpp"

#include "circuits/methods/checkpointed.hpp"
#include "support/tensors.hpp"

namespace mechgraph {
namespace {

/// Adds to a writer's row, or to a reader's column, the direction e[dimension] - e[dimension + 1].
void add_direction(const Tensor& vector, Index dimension, double length) {
  vector[dimension] += length;
  vector[dimension + 1] -= length;
}

/// The tiny GPT-2 with small random weights, and one path planted in them. The first token's parity is in dimension 0.
/// Head 0.1 attends evenly and copies it to dimension 2, MLP 1 copies that to dimension 4, and the answers 1 and 2 read
/// it there. The tokens 10 to 49 come first, and those from 50 on fill the prompt.
PretrainedModel planted_model(const Scratch& folder) {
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
  add_direction(tensors["h.0.attn.c_attn.weight"].select(1, 64 + 8), 0, 1);
  add_direction(tensors["h.0.attn.c_proj.weight"][8], 2, 1);
  for (const Index unit : {0, 1}) {
    add_direction(tensors["h.1.mlp.c_fc.weight"].select(1, unit), 2, 1 - 2 * unit);
    add_direction(tensors["h.1.mlp.c_proj.weight"][unit], 4, 0.3 - 0.6 * unit);
  }
  std::vector<NamedFloats> named;
  named.reserve(tensors.size());
  for (const auto& [name, tensor] : tensors) named.push_back({name, tensor.sizes().vec(), elements<float>(tensor)});
  write_safetensors(weights, named);
  return locate_model({folder / "model"}, {});
}

class Methods : public testing::TestWithParam<std::string> {
 protected:
  Methods() {
    for (TokenId i = 0; i < 40; ++i) {
      prompts.push_back({{10 + i, 50 + i, 100 + i % 7}, {10 + (i ^ 1), 50 + i, 100 + i % 7}, {1 + i % 2}, {2 - i % 2}});
    }
    settings.name = GetParam();
    settings.discogp = {.steps = 300, .batch = 8, .sparsity_start = 0.2, .sparsity_peak = 2, .sparsity_end = 2};
    settings.eap.edges = 3;
    // The multipliers pull on each of 110 edges, not 32,491, and so must stay smaller.
    settings.edge_pruning = {.steps = 400, .batch = 8, .sparsity = 1 - 3.0 / 110, .multiplier_rate = 0.01, .ramp = 0.6};
    model.set_ablation(settings.usual_ablation());
  }

  Problem problem() { return {&model, prompts, Circuit(model.graph(), true), Circuit(model.graph(), false), 1}; }
  Discovery run(const Problem& given) {
    return run_checkpointed(*settings.make(given), {folder / "none", 1 << 30}, "");
  }
  Index edge(const std::string& name) { return model.graph().find_edge(name).value_or(-1); }

  const Scratch folder;
  MaskedModel model{planted_model(folder), {}};
  std::vector<Prompt> prompts;
  MethodSettings settings;
};

TEST_P(Methods, FindThePlantedCircuit) {
  const Circuit circuit = without_dead_ends(model.graph(), run(problem()).circuit);
  std::vector<std::string> names;
  for (const Index found : circuit.edges()) names.push_back(model.graph().edge_name(found));
  EXPECT_THAT(names, ElementsAre("input->a0.h1<v>", "a0.h1->m1", "m1->logits"));
}

TEST_P(Methods, KeepExcludedEdgesOffUnderEveryAblation) {
  settings.discogp.steps = settings.edge_pruning.steps = 10;
  for (const Ablation ablation : {Ablation::zero, Ablation::interchange, Ablation::mean}) {
    model.set_ablation(ablation, std::vector<float>(model.graph().sources() * 32));
    Problem limited = problem();
    limited.allowed.set(edge("a0.h1->m1"), false);
    EXPECT_FALSE(run(limited).circuit.has(edge("a0.h1->m1")));
  }
}

TEST_P(Methods, ResumeFromACheckpointToTheSameBits) {
  settings.discogp.steps = settings.edge_pruning.steps = 30;
  const std::vector<Prompt> once = prompts;
  prompts.insert(prompts.end(), once.begin(), once.end());  // so that EAP takes two steps
  const Discovery unbroken = run(problem());

  // A NaN from another rank, part of the way through.
  Index sums = 0;
  Problem failing = problem();
  failing.team.sum = [&](std::span<float> values) {
    if (++sums == (GetParam().starts_with("eap") ? 2 : 25)) values.back() = std::nanf("");
  };
  const CheckpointPlan plan{folder / "checkpoint", 1};
  EXPECT_THAT([&] { run_checkpointed(*settings.make(failing), plan, ""); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("NaN")));
  ASSERT_TRUE(std::filesystem::exists(plan.file));
  const Discovery resumed = run_checkpointed(*settings.make(problem()), plan, "");
  EXPECT_EQ(resumed.scores, unbroken.scores);
  EXPECT_EQ(resumed.circuit, unbroken.circuit);
}

INSTANTIATE_TEST_SUITE_P(All, Methods, testing::Values("discogp", "acdc", "eap", "eap-ig", "edge-pruning"));

}  // namespace
}  // namespace mechgraph

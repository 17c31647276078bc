#include <ATen/ops/cat.h>
#include <ATen/ops/ones.h>

#include "circuits/masked/oracle.hpp"
#include "io/json_parser.hpp"
#include "support/tensors.hpp"

namespace mechgraph {
namespace {

/// Of mixed lengths. Some share a beginning, one is the beginning of another, and one is there twice.
const std::vector<Prompt> mixed_prompts{{{5, 9, 17, 3, 80}, {5, 9, 44, 3, 81}, {7}, {8}},
                                        {{5, 9, 17}, {5, 9, 44}, {1, 2}, {3}},
                                        {{5, 9, 17, 6}, {5, 10, 44, 6}, {9}, {4, 5, 6}},
                                        {{200}, {201}, {10}, {11}},
                                        {{5, 9, 17}, {5, 9, 44}, {12}, {13}}};

/// On, off and in between. A sparse setting has empty inputs, and nodes that cannot reach the logits.
Gates random_gates(const EdgeGraph& graph, double density, Index seed) {
  Random random(seed, "gates");
  Gates gates(graph.edges());
  for (float& gate : gates)
    gate = random.uniform() < density ? std::min(static_cast<float>(3 * random.uniform()), 1.0F) : 0;
  return gates;
}

/// tiny-gpt2 with random weights of width 80. The kernels' wide loops leave a remainder of that at every number of
/// lanes.
Path write_wide_model(const Scratch& folder) {
  folder.copy(fixture("tiny-gpt2/tokenizer.json"), "tokenizer.json");
  Json config = read_json(fixture("tiny-gpt2/config.json"));
  config["n_embd"] = 80;
  folder.write("config.json", config.dump());
  const SafetensorsFile narrow(fixture("tiny-gpt2/model.safetensors"));
  std::vector<Tensor> values;
  std::vector<NamedFloats> tensors;
  for (const auto& [name, info] : narrow.tensors()) {
    Shape shape = info.shape;
    for (Index& size : shape) size = size == 32 || size == 96 || size == 128 ? size / 2 * 5 : size;
    const bool is_gain = shape.size() == 1 && name.ends_with("weight");
    values.push_back(normal_tensor(shape, Random(0, name)).mul(0.1).add(is_gain ? 1 : 0));
    tensors.push_back({name, shape, elements<float>(values.back())});
  }
  write_safetensors(folder / "model.safetensors", tensors);
  return folder.path();
}

class Masked : public testing::TestWithParam<std::tuple<std::string, Ablation>> {
 protected:
  std::unique_ptr<MaskedModel> make_model(const Device& device) const {
    auto model = std::make_unique<MaskedModel>(checkpoint, device);
    std::vector<float> means = model->sum_outputs(mixed_prompts);
    for (float& mean : means) mean /= 16;  // the prompts' tokens
    model->set_ablation(ablation, means);
    return model;
  }

  std::vector<Tensor> replacements_for(const Prompt& prompt) const {
    if (ablation == Ablation::zero) return {};
    if (ablation == Ablation::interchange) return oracle::run(checkpoint, prompt.corrupt, ones).outputs;
    std::vector<std::vector<Tensor>> outputs(graph.sources());
    for (const Prompt& each : mixed_prompts) {
      const oracle::Pass pass = oracle::run(checkpoint, each.tokens, ones);
      for (Index source = 0; source < graph.sources(); ++source) outputs[source].push_back(pass.outputs[source]);
    }
    std::vector<Tensor> means(outputs.size());
    std::ranges::transform(outputs, means.begin(), [](const std::vector<Tensor>& own) { return at::cat(own).mean(0); });
    return means;
  }

  Tensor plain_loss(const Prompt& prompt, const Tensor& gates, Loss loss) const {
    return oracle::loss(loss, prompt, oracle::run(checkpoint, prompt.tokens, gates, replacements_for(prompt)).logits,
                        oracle::run(checkpoint, prompt.tokens, ones).logits);
  }

  const Scratch folder;
  const std::string name = std::get<0>(GetParam());
  const PretrainedModel pretrained = locate_model({name == "wide" ? write_wide_model(folder) : fixture(name)}, {});
  const Ablation ablation = std::get<1>(GetParam());
  const Checkpoint checkpoint = *pretrained.checkpoint();
  const EdgeGraph graph{shape_of(pretrained.architecture)};
  const Tensor ones = at::ones({graph.edges()});
  const Circuit all{graph, true};
};

TEST_P(Masked, ABatchEqualsTheOracleOnItsPromptsOneByOne) {
  for (const Device& device : devices()) {
    const std::unique_ptr<MaskedModel> model = make_model(device);
    Index seed = 0;
    for (const Loss loss : {Loss::task, Loss::kl, Loss::indifference, Loss::logit_diff}) {
      const Gates gates = random_gates(graph, seed % 2 == 0 ? 0.9 : 0.45, seed);
      ++seed;
      const Tensor leaf = to_tensor(gates, {}).requires_grad_();
      const std::vector<Outcome> outcomes = model->evaluate(mixed_prompts, {gates}, true).front();
      double total = 0;
      for (std::size_t i = 0; i < mixed_prompts.size(); ++i) {
        const Tensor value = plain_loss(mixed_prompts[i], leaf, loss);
        value.backward();
        total += value.item<double>();
        if (loss == Loss::kl || loss == Loss::logit_diff) {
          EXPECT_NEAR(loss == Loss::kl ? outcomes[i].kl : -outcomes[i].logit_diff, value.item<double>(), 1e-4);
        }
      }
      const Gradient found = model->gradient(mixed_prompts, gates, all, loss);
      EXPECT_NEAR(found.loss, total, 1e-4);
      EXPECT_LT(relative_error(to_tensor(found.gates, {}), leaf.grad()), 1e-4) << seed << " " << device.torch_name;
    }
  }
}

TEST_P(Masked, AGradientOfSomeEdgesIsThatPartOfTheWholeOne) {
  const std::unique_ptr<MaskedModel> tuned = make_model({});
  const std::unique_ptr<MaskedModel> batched = make_model({.torch_name = "cpu"});
  // The fewer edges, the more nodes need only the final rows, or none.
  for (Index seed = 0; seed < 12; ++seed) {
    Gates gates = random_gates(graph, 0.1 + 0.05 * seed, seed);
    gates.back() = 1;
    const Circuit wanted = Circuit::where_positive(random_gates(graph, 0.2, 100 + seed)).with(graph.edges() - 1, true);
    const Gradient whole = batched->gradient(mixed_prompts, gates, all, Loss::task);
    const Tensor expected = to_tensor(whole.gates, {}).mul(to_tensor(wanted.gates(), {}));
    for (MaskedModel* model : {tuned.get(), batched.get()}) {
      const Gradient part = model->gradient(mixed_prompts, gates, wanted, Loss::task);
      EXPECT_NEAR(part.loss, whole.loss, 1e-4) << seed;
      EXPECT_LT(to_tensor(part.gates, {}).sub(expected).norm().item<double>(),
                1e-4 * (1 + expected.norm().item<double>()))
          << seed;
    }
  }
}

TEST_P(Masked, RememberedPassesChangeNoResult) {
  const Gates gates = random_gates(graph, 0.6, 0);
  // Here the rows are shared in another way than when they were remembered.
  const std::vector<Prompt> some{mixed_prompts[3], mixed_prompts[1], mixed_prompts[2]};
  for (const Device& device : devices()) {
    const std::unique_ptr<MaskedModel> model = make_model(device);
    const Gradient computed = model->gradient(some, gates, all, Loss::kl);
    model->remember(mixed_prompts, true);
    const Gradient remembered = model->gradient(some, gates, all, Loss::kl);
    EXPECT_NEAR(remembered.loss, computed.loss, 1e-5);
    EXPECT_LT(relative_error(to_tensor(remembered.gates, {}), to_tensor(computed.gates, {})), 1e-4);
  }
}

TEST_P(Masked, TheWholeModelsPassIsThatWithEveryGateOn) {
  for (const Device& device : devices()) {
    const std::unique_ptr<MaskedModel> model = make_model(device);
    EXPECT_NEAR(model->gradient(mixed_prompts, all.gates(), all, Loss::kl).loss, 0, 1e-5);
  }
}

TEST_P(Masked, TheLossOfKlAndTaskIsTheirSum) {
  const Gates gates = random_gates(graph, 0.6, 0);
  const std::unique_ptr<MaskedModel> model = make_model({});
  const Gradient kl = model->gradient(mixed_prompts, gates, all, Loss::kl);
  const Gradient task = model->gradient(mixed_prompts, gates, all, Loss::task);
  const Gradient both = model->gradient(mixed_prompts, gates, all, Loss::kl_and_task);
  EXPECT_NEAR(both.loss, kl.loss + task.loss, 1e-4);
  EXPECT_LT(relative_error(to_tensor(both.gates, {}), to_tensor(kl.gates, {}).add(to_tensor(task.gates, {}))), 1e-4);
}

TEST_P(Masked, CleaningChangesNoLogit) {
  const std::unique_ptr<MaskedModel> model = make_model({.torch_name = "cpu"});
  Index removed = 0;
  for (Index seed = 0; seed < 6; ++seed) {
    const Circuit circuit = Circuit::where_positive(random_gates(graph, 0.2, seed));
    const Circuit clean =
        ablation == Ablation::interchange ? on_paths(graph, circuit) : without_dead_ends(graph, circuit);
    removed += circuit.size() - clean.size();
    const auto outcomes = model->evaluate(mixed_prompts, {circuit.gates(), clean.gates()}, false);
    EXPECT_THAT(column(outcomes[1], &Outcome::logit_diff),
                testing::Pointwise(testing::FloatNear(1e-4F), column(outcomes[0], &Outcome::logit_diff)));
  }
  EXPECT_GT(removed, 0);
}

TEST_P(Masked, RoundedGradientsStayNearFp32) {
  // A cut edge can leave a norm with a tiny input, which amplifies the rounding before it. Only int16 bears that.
  for (const auto& [precision, density, tolerance] :
       {std::tuple(Precision::bf16, 1.0, 0.1), {Precision::int16, 1.0, 3e-3}, {Precision::int16, 0.9, 1e-2}}) {
    const Gates gates = random_gates(graph, density, 0);
    const auto gradient_on = [&](const Device& device) {
      return to_tensor(make_model(device)->gradient(mixed_prompts, gates, all, Loss::logit_diff).gates, {});
    };
    const Tensor exact = gradient_on({});
    for (const Device& device : devices(precision)) EXPECT_LT(relative_error(gradient_on(device), exact), tolerance);
  }
}

/// The models that bend little enough, with no clamp and no router, for a difference to stand for a derivative.
class MaskedSmooth : public Masked {};

TEST_P(MaskedSmooth, AttributionAgreesWithFiniteDifferences) {
  const std::unique_ptr<MaskedModel> model = make_model({});
  Gates gates(graph.edges(), 1);
  const std::vector<float> gradient = model->gradient(mixed_prompts, gates, all, Loss::logit_diff).gates;
  const MaskedModel::Held held = model->hold(mixed_prompts, Loss::logit_diff);
  const auto loss = [&](const Gates& trial) -> double { return held({&trial, 1}).front(); };
  for (Index edge = 0; edge < graph.edges(); ++edge) {
    gates[edge] = 1.01F;
    const double above = loss(gates);
    gates[edge] = 0.99F;
    EXPECT_NEAR((above - loss(gates)) / 0.02, gradient[edge], 2e-3 + 2e-3 * std::abs(gradient[edge]))
        << graph.edge_name(edge);
    gates[edge] = 1;
  }
}

TEST_P(Masked, IntegratedGradientsFollowTheirDefinition) {
  constexpr Index steps = 3;
  const Prompt& prompt = mixed_prompts.front();
  const std::vector<Tensor> replacements = replacements_for(prompt);
  std::vector<Tensor> differences = oracle::run(checkpoint, prompt.tokens, ones).outputs;
  const Tensor embedding = differences[0];
  for (std::size_t i = 0; i < replacements.size(); ++i) differences[i] = differences[i].sub(replacements[i]);
  std::vector<float> expected(graph.edges());
  for (Index step = 0; step < steps; ++step) {
    const double share = static_cast<double>(ablation == Ablation::zero ? step + 1 : step) / steps;
    const oracle::Pass pass = oracle::run(checkpoint, prompt.tokens, ones.clone().requires_grad_(), replacements,
                                          embedding.sub(differences[0], 1 - share));
    oracle::loss(Loss::task, prompt, pass.logits, {}).backward();
    for (Index edge = 0; edge < graph.edges(); ++edge) {
      if (!pass.carried[edge].defined()) continue;  // into keys that are an earlier block's
      expected[edge] += pass.carried[edge].grad().mul(differences[graph.source_of(edge)]).sum().item<float>() / steps;
    }
  }
  for (const Device& device : devices()) {
    const Gradient found =
        make_model(device)->integrated_gradient({&prompt, 1}, Gates(graph.edges(), 1), all, Loss::task, steps);
    EXPECT_LT(relative_error(to_tensor(found.gates, {}), to_tensor(expected, {})), 1e-4);
  }
}

TEST_P(Masked, RecomputingOnlyWhatChangedGivesTheSameBits) {
  for (const Device& device : {Device(), accelerator()}) {
    const std::unique_ptr<MaskedModel> held = make_model(device);
    const std::unique_ptr<MaskedModel> fresh = make_model(device);
    std::vector<Gates> trials{random_gates(graph, 0.4, 0)};
    Random random(0, "walk");
    while (trials.size() < (device.torch_name.empty() ? 100 : 10)) {
      trials.push_back(trials.back());
      trials.back()[random.below(graph.edges())] = random.below(3) == 0 ? 1 : 0;
    }
    const std::vector<float> losses = held->hold(mixed_prompts, Loss::kl)(trials);
    for (std::size_t step = 0; step < trials.size(); ++step)
      ASSERT_EQ(losses[step], fresh->hold(mixed_prompts, Loss::kl)({&trials[step], 1}).front()) << step;
  }
}

/// The models for which transformers' logits are stored.
class MaskedFixture : public Masked {};

TEST_P(MaskedFixture, AllEdgesOnIsTransformersModelAndNoneIsTheCorruptOne) {
  const Path reference = fixture(name) / "expected.safetensors";
  const Ragged<TokenId> sequences = stored_sequences(reference);
  const Tensor logits = stored(reference, "last_logits");
  const std::unique_ptr<MaskedModel> model = make_model({});
  for (Index i = 0; i < sequences.rows(); ++i) {
    const std::vector<TokenId> tokens(sequences[i].begin(), sequences[i].end());
    const std::vector<TokenId> other(tokens.size(), 33);
    const auto logit_diff = [&](const Prompt& prompt, float gate) {
      return model->evaluate({&prompt, 1}, {Gates(graph.edges(), gate)}, false)[0][0].logit_diff;
    };
    const auto expected = logits[i][20].sub(logits[i][30]).item<double>();
    EXPECT_NEAR(logit_diff({tokens, other, {20}, {30}}, 1), expected, 1e-4);
    if (ablation == Ablation::interchange) {
      EXPECT_NEAR(logit_diff({other, tokens, {20}, {30}}, 0), expected, 1e-4);
    }
  }
}

TEST(MaskedModel, RefusesByNameWhatHasNoNode) {
  EXPECT_THAT(refusal([] { shape_of(read_architecture(fixture("tiny-qwen3.5/config.json"))); }), HasSubstr("DeltaNet"));
}

TEST(MaskedModel, BothEnginesKeepToAWindow) {
  const Scratch folder;
  const Path model = folder.copy(fixture("tiny-mistral"), "model");
  Json config = read_json(model / "config.json");
  config["sliding_window"] = 2;
  folder.write("model/config.json", config.dump());
  const Checkpoint checkpoint = *locate_model({model}, {}).checkpoint();
  const EdgeGraph graph(shape_of(checkpoint.architecture()));
  const Gates gates = random_gates(graph, 0.9, 0);
  const Tensor leaf = to_tensor(gates, {}).requires_grad_();
  for (const Prompt& prompt : mixed_prompts)
    oracle::loss(Loss::task, prompt, oracle::run(checkpoint, prompt.tokens, leaf).logits, {}).backward();
  for (const Device& device : devices()) {
    const Gradient found =
        MaskedModel(checkpoint, device).gradient(mixed_prompts, gates, Circuit(graph, true), Loss::task);
    EXPECT_LT(relative_error(to_tensor(found.gates, {}), leaf.grad()), 1e-4) << device.torch_name;
  }
}

// These have norms of their outputs, experts or sinks, and only the batched engine runs them.
const auto later_families =
    testing::Values("tiny-gemma2", "tiny-olmo3", "tiny-gpt-oss", "tiny-gemma4", "tiny-gemma4-moe", "tiny-gemma4-small");
INSTANTIATE_TEST_SUITE_P(Later, Masked,
                         testing::Combine(later_families, testing::Values(Ablation::zero, Ablation::interchange)));
INSTANTIATE_TEST_SUITE_P(WideInput, Masked, testing::Values(std::tuple("tiny-gemma4-small", Ablation::mean)));
INSTANTIATE_TEST_SUITE_P(Later, MaskedFixture,
                         testing::Combine(testing::Values("tiny-gemma2", "tiny-gemma3", "tiny-phi3", "tiny-olmo2",
                                                          "tiny-olmo3", "tiny-qwen3-moe", "tiny-gpt-oss", "tiny-gemma4",
                                                          "tiny-gemma4-moe", "tiny-gemma4-small"),
                                          testing::Values(Ablation::interchange)));
INSTANTIATE_TEST_SUITE_P(Tiny, Masked,
                         testing::Combine(testing::Values("tiny-gpt2", "tiny-neox", "tiny-llama", "tiny-qwen2",
                                                          "tiny-qwen3", "tiny-gemma"),
                                          testing::Values(Ablation::zero, Ablation::interchange, Ablation::mean)));
INSTANTIATE_TEST_SUITE_P(Tiny, MaskedSmooth,
                         testing::Combine(testing::Values("tiny-gpt2", "tiny-neox", "tiny-llama", "tiny-qwen2",
                                                          "tiny-qwen3", "tiny-gemma", "tiny-gemma2", "wide"),
                                          testing::Values(Ablation::zero, Ablation::interchange, Ablation::mean)));
INSTANTIATE_TEST_SUITE_P(Wide, Masked,
                         testing::Combine(testing::Values("wide"),
                                          testing::Values(Ablation::zero, Ablation::interchange, Ablation::mean)));
INSTANTIATE_TEST_SUITE_P(Tiny, MaskedFixture,
                         testing::Combine(testing::Values("tiny-gpt2", "tiny-neox", "tiny-llama", "tiny-qwen2",
                                                          "tiny-qwen3", "tiny-gemma"),
                                          testing::Values(Ablation::zero, Ablation::interchange, Ablation::mean)));

}  // namespace
}  // namespace mechgraph

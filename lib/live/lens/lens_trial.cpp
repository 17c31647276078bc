#include "live/lens/lens_trial.hpp"

#include <ATen/ops/linalg_vector_norm.h>

#include "engine/dictionary/logit_lens.hpp"
#include "features/results/logit_file.hpp"
#include "job/ranks/partition.hpp"

namespace mechgraph {
namespace {

/// What ablating a feature at the last token of its strongest contexts takes from each logit there, in the mean.
Tensor true_effect(RunModel& weights, Index place, const RunReader& run, ActivationReader& activations, Index row) {
  FeatureGraph graph = run.graphs.read({row, row + 1}, {.events = true}).front();
  std::ranges::stable_sort(graph.events, std::greater(), &Event::value);
  graph.events.resize(std::min(trial_contexts, std::ssize(graph.events)));
  WholeModel& model = weights.whole();
  const Index radius = std::min(trial_context_tokens, weights.find(place)->dictionary.recipe.context_size - 2);
  Ragged<TokenId> contexts;
  std::vector<Index> ends;
  for (const Event& event : graph.events) {
    Context context = activations.context(event.position, radius, graph.id);
    context.tokens.resize(context.center + 1);
    contexts.push_back(weights.row_of({.ids = context.tokens}));
    ends.push_back(contexts.total() - 1);
  }
  const Steering steering = weights.steering(place, {graph.id}, {1});
  std::vector<Tap> ablation;
  steering.pushed({{.clamps = true}})(ablation, ends, std::vector<Index>(ends.size()));
  const auto logits = [&](const std::vector<Tap>& taps) {
    return model.head.logits(model.head.states(model.last_stream(contexts, taps, ends)));
  };
  return logits({}).sub_(logits(ablation)).mean(0).slice(0, 0, weights.tokenizer().size()).cpu();
}

/// Each row less its mean, and of length 1 unless it is constant.
Tensor standardized(const Tensor& rows) {
  const Tensor centred = rows.sub(rows.mean(1, /*keepdim=*/true));
  return centred.div(at::linalg_vector_norm(centred, 2, 1, /*keepdim=*/true).clamp_min(1e-30));
}

/// Both are [features, vocabulary]. Returns each feature's correlation too.
std::pair<LensScores, Tensor> score_lens(const Tensor& predicted, const Tensor& measured) {
  const Tensor unit_predicted = standardized(predicted);
  const Tensor unit_measured = standardized(measured);
  const Tensor own = unit_predicted.mul(unit_measured).sum(1);
  const Tensor of_others = unit_measured.roll(1, 0).mul_(unit_predicted).sum(1);
  const Index top = std::min(logits_kept, measured.size(1));
  const Tensor are_same =
      std::get<1>(predicted.topk(top)).unsqueeze(1).eq(std::get<1>(measured.topk(top)).unsqueeze(2)).to(at::kFloat);
  return {{own.mean().item<double>(), of_others.mean().item<double>(), are_same.sum(2).mean().item<double>()}, own};
}

}  // namespace

LensTrial try_lenses(const Communicator& comm, LiveModel& model, Index place, const Tensor& jacobian, Index count,
                     Index seed) {
  const RunReader& run = model.runs()[place].reader();
  RunModel& weights = model.model_of(place);
  std::vector<Index> rows = Random(seed, "lens trial").permutation(std::ssize(run.feature_ids));
  std::erase_if(rows, [&](Index row) { return run.is_high_norm(run.feature_ids[row]); });
  rows.resize(std::min(count, std::ssize(rows)));
  if (rows.size() < 2) throw AgreedError("the run has too few mapped features to try the lenses on");

  std::vector<float> mine;
  comm.agree([&] {
    ActivationReader activations = run.read_activations();
    const Range share = BlockPartition{std::ssize(rows), comm.size()}.range(comm.rank());
    for (Index i = share.begin; i < share.end; ++i) {
      if (stop_requested()) throw Stopped();
      std::ranges::copy(to_vector<float>(true_effect(weights, place, run, activations, rows[i])),
                        std::back_inserter(mine));
    }
  });
  const Tensor measured = to_tensor(comm.all_gather(mine), {}).view({std::ssize(rows), -1});

  const Hook hook = weights.find(place)->dictionary.recipe.predicted();
  LensTrial trial{.hook = hook.name(), .features = std::ssize(rows)};
  comm.on_root([&] {
    const std::vector<FeatureId> ids = subset(run.feature_ids, rows);
    const Tensor vectors = weights.dictionary(place)->decoder().cpu().index_select(
        0, to_tensor(std::vector<Index>(ids.begin(), ids.end()), {}));
    const auto score = [&](const Tensor& through) {
      const Tensor directions = logit_directions(*weights.whole_files().checkpoint(), hook, through);
      return score_lens(vectors.mm(directions.slice(0, 0, measured.size(1)).t()), measured);
    };
    const auto [of_logit, each_of_logit] = score({});
    const auto [of_jacobian, each_of_jacobian] = score(jacobian);
    trial.logit = of_logit;
    trial.jacobian = of_jacobian;
    trial.standard_error = each_of_jacobian.sub(each_of_logit).std().item<double>() / std::sqrt(trial.features);
    // After the last block both lenses are one, and differ by rounding alone.
    const double lead = of_jacobian.correlation - of_logit.correlation;
    trial.better = lead > std::max(2 * trial.standard_error, 1e-3) ? "jacobian" : "logit";
  });
  return trial;
}

}  // namespace mechgraph

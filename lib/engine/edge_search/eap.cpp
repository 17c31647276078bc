#include "engine/edge_search/eap.hpp"
#include "base/random.hpp"

#include <algorithm>
#include <cmath>

namespace mechgraph {
namespace {

constexpr Index prompts_per_step = 64;

class Eap : public Method {
 public:
  Eap(Problem problem, EapSettings settings, bool integrated)
      : problem_(std::move(problem)),
        settings_(std::move(settings)),
        integrated_(integrated),
        count_(std::min<Index>(settings_.prompts, std::ssize(problem_.training))),
        scores_(problem_.graph().edges()) {}

  Index steps() const override { return ceil_div(count_, prompts_per_step); }

  std::optional<Standing> step(Index number) override {
    std::vector<Prompt> batch = problem_.draw({count_ * number / steps(), count_ * (number + 1) / steps()});
    if (settings_.resamples && count_ == std::ssize(problem_.training)) {
      Random random(problem_.seed, "resample", number);
      for (Prompt& prompt : batch) prompt = problem_.training[random.below(count_)];
    }
    const Prompts mine = problem_.share(batch);
    const Gates gates = problem_.allowed.gates();
    MaskedModel& model = *problem_.model;
    const Gradient gradient = problem_.team_mean(
        integrated_ ? model.integrated_gradient(mine, gates, problem_.allowed, settings_.loss, settings_.steps)
                    : model.gradient(mine, gates, problem_.allowed, settings_.loss),
        count_);
    for (std::size_t edge = 0; edge < scores_.size(); ++edge) scores_[edge] -= gates[edge] * gradient.gates[edge];
    return std::nullopt;
  }

  Discovery result() const override {
    return {Circuit::highest(settings_.keys(scores_), settings_.edges.value_or(0), problem_.allowed), scores_};
  }

  std::vector<std::span<float>> state() override { return {scores_}; }

 private:
  Problem problem_;
  EapSettings settings_;
  bool integrated_;
  Index count_;
  std::vector<float> scores_;
};

}  // namespace

Options EapSettings::options() {
  return {integer_option("eap.edges", edges, 0, EdgeGraph::max_edges, "auto",
                         "edges to take, before pruning; auto is the fewest that pass on validation"),
          integer_option("eap.prompts", prompts, 1, 1 << 24, "training prompts to average over"),
          loss_option("eap.loss", loss, {Loss::logit_diff, Loss::task, Loss::kl}),
          choice_option("eap.rank", rank, {"magnitude", "signed"}, "take edges by magnitude, or by signed score"),
          integer_option("eap.steps", steps, 1, 1000, "points of integration, in eap-ig")};
}

std::vector<float> EapSettings::keys(std::vector<float> scores) const {
  if (rank == "magnitude") std::ranges::transform(scores, scores.begin(), [](float score) { return std::abs(score); });
  return scores;
}

std::unique_ptr<Method> make_eap(const Problem& problem, const EapSettings& settings, bool integrated) {
  return std::make_unique<Eap>(problem, settings, integrated);
}

}  // namespace mechgraph

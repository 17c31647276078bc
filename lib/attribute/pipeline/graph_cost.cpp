#include "attribute/pipeline/graph_cost.hpp"

#include "base/strings.hpp"
#include "features/inputs/pass_cost.hpp"

namespace mechgraph {
namespace {

/// The L0 that is assumed for a published transcoder that does not fix its own.
constexpr Index usual_l0 = 50;

}  // namespace

GraphCost::GraphCost(const TranscoderSet& transcoders, const TranscoderPlan& plan, const AttributeSettings& settings,
                     const Machine& machine)
    : model_(&transcoders.chosen().model().architecture),
      plan_(&plan),
      settings_(&settings),
      machine_(&machine),
      is_cross_layer_(transcoders.is_cross_layer()),
      host_bytes_(machine.host.bytes - plan.host.bytes +
                  reading_bytes(*model_, transcoders.chosen().configs(), machine.device)) {
  for (const ChosenDictionaries::Member& member : transcoders.chosen().members()) {
    const DictionaryDescription& own = member.dictionary;
    // `mechgraph train` records the L0 of a transcoder, which SAELens's config has no key for.
    const std::optional<Index> l0 = own.training.contains("l0") && own.training["l0"].is_number()
                                        ? std::llround(own.training["l0"].get<double>())
                                        : own.config.top_k;
    is_l0_known_ = is_l0_known_ && l0;
    active_ += l0.value_or(usual_l0);
    encoder_flop_ += encoder_flop(own.config);
  }
}

void GraphCost::add(Index positions, const Due& due, JobCost& cost) const {
  if (!is_l0_known_) {
    cost.add_note(fmt::format(
        "The transcoders do not fix their L0, which is taken as {}. A graph grows with its square.", usual_l0));
  }
  // The first token has no features.
  const Index features = active_ * (positions - 1);
  const Index rows = std::min(features, settings_->most_features.value_or(features));
  // A source must be in an earlier layer and at no later position, as a quarter of all pairs are.
  const double edges = 0.25 * rows * features * (1 + 1.0 / positions);
  const double forward = positions * model_->flop_per_token(model_->layers(), positions);
  const double encoding = positions * encoder_flop_;

  const Index written = is_cross_layer_ ? (model_->layers() + 1) / 2 : 1;
  const Index of_prompt = ReplacementModel::prompt_bytes(*model_, positions, machine_->device) +
                          features * written * model_->d_model * Index{sizeof(float)};
  const auto of_edges = static_cast<Index>(edges * bytes_per_edge);
  cost.warn_if_refused(
      fmt::format("if a prompt of {} tokens has {} active features", positions, with_commas(features)), [&] {
        const Budget left = plan_->device.budget.less(of_prompt, "the decoder rows of those");
        (machine_->has_gpu() ? plan_->host : left).less(of_edges, "the edges, of which --max-features keeps fewer");
      });
  const auto add = [&](const char* name, double flop, double disk_bytes) {
    cost.add(*machine_,
             {name, flop, machine_->taken_by(plan_->device.budget) + of_prompt, host_bytes_ + of_edges, disk_bytes});
  };
  // A row takes about a fifth of the products of a backward pass.
  if (due.matrix)
    add("matrices", 2 * (forward + encoding) + rows * forward / 5 + 2 * edges * model_->d_model, 8 * edges);
  // An ablation starts at its first layer and position.
  const double ablation = (forward + encoding) / 4;
  const Index checked = settings_->groups == 0 ? 0 : std::min(rows, settings_->checked_features);
  if (due.groups) add("groups", (settings_->groups + checked) * ablation, 1e6 + 2.5 * edges);
  if (due.experiments > 0) add("experiments", forward + encoding + due.experiments * ablation, 1e4 * due.experiments);
}

}  // namespace mechgraph

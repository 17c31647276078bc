#include "attribute/pipeline/tracing_model.hpp"

namespace mechgraph {

TracingModel::TracingModel(const Communicator& comm, const AttributeSettings& settings, Device on, Budget of_host)
    : transcoders(comm, settings.transcoders, settings.model, settings.any_model),
      tokenizer(comm.agreed([&] { return Tokenizer(files().tokenizer, files().architecture.vocabulary); })),
      vocabulary(tokenizer.vocabulary()),
      device_(std::move(on)),
      host_(std::move(of_host)) {}

TranscoderPlan TracingModel::plan(Index tokens, const std::string& description) const {
  const Architecture& model = files().architecture;
  const Index prompt_bytes = ReplacementModel::prompt_bytes(model, tokens, device_);
  const Budget left = device_.budget.less(ReplacementModel::weight_bytes(model, device_), "the model's weights");
  TranscoderPlan found = transcoders.plan(device_.with(left), host_, prompt_bytes);
  found.device.budget.less(prompt_bytes, fmt::format("the {} tokens of {}", tokens, description));
  return found;
}

ReplacementModel& TracingModel::loaded(const TranscoderPlan& plan) {
  if (model_ && plan.holds_encoders == loaded_by_.holds_encoders && plan.holds_decoders == loaded_by_.holds_decoders)
    return *model_;
  model_.reset();
  loaded_by_ = plan;
  return model_.emplace(transcoders.load(plan));
}

void TracingModel::make_room() {
  if (model_ && device_.budget.is_crowded_by(device_.budget.bytes - loaded_by_.device.budget.bytes)) model_.reset();
}

}  // namespace mechgraph

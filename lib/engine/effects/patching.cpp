#include "engine/effects/patching.hpp"

namespace mechgraph {
namespace {

Hook hook_of(const PatchSite& site) {
  using enum Hook::Point;
  constexpr std::array points{resid_pre, z, mlp_out};
  return {site.layer, points.at(static_cast<std::size_t>(site.kind))};
}

}  // namespace

BatchPatching::BatchPatching(PromptModel& model, Prompts prompts)
    : model_(&model), pass_(model.read(prompts, &Prompt::corrupt, &tape_)) {
  tape_.keep_for_unchanged_tokens();
  of_receiver_ = to_vector<float>(pass_.metric.values);
  PromptModel::Pass donor{prompts};
  for (const Prompt& prompt : prompts) {
    donor.sequences.push_back(prompt.tokens);
    const auto but_last = std::span(prompt.tokens).first(prompt.tokens.size() - 1);
    shared_.push_back(std::ranges::mismatch(but_last, prompt.corrupt).in1 - but_last.begin());
  }
  std::vector<Tap> taps;
  for (Index layer = 0; layer < model.architecture().layers(); ++layer) {
    for (const PatchSite::Kind kind : {PatchSite::Kind::stream, PatchSite::Kind::head, PatchSite::Kind::mlp}) {
      const Hook hook = hook_of({kind, layer});
      taps.push_back({hook, [this, hook](const Tensor& values) { donated_[hook] = values.clone(); }});
    }
  }
  // With a tape, as all other passes here, so that they round alike.
  Tape unused;
  of_donor_ = to_vector<float>(model.repeat(donor, {}, taps, &unused).values);
}

std::vector<Index> BatchPatching::unchanged_by(const PatchSite& site) const {
  if (site.kind == PatchSite::Kind::stream) return std::vector(shared_.size(), site.place);
  if (site.layer + 1 < model_->architecture().layers()) return shared_;
  // No later attention carries a change to the last token.
  std::vector<Index> counts;
  counts.reserve(shared_.size());
  for (const Prompt& prompt : pass_.prompts) counts.push_back(std::ssize(prompt.tokens) - 1);
  return counts;
}

std::vector<float> BatchPatching::patched(const PatchSite& site) {
  const bool is_stream = site.kind == PatchSite::Kind::stream;
  if (is_stream && site.place < std::ranges::min(shared_)) return of_receiver_;
  const Device& device = model_->device();
  PassStart start{.layer = site.layer, .unchanged = unchanged_by(site), .earlier = &tape_};
  // Each prompt's first and last row in the shortened pass, and all its rows in a whole one.
  std::vector<Index> firsts;
  std::vector<Index> lasts;
  std::vector<Index> whole;
  for (Index i = 0; i < pass_.sequences.rows(); ++i) {
    const Range tokens = pass_.sequences.range(i);
    firsts.push_back(std::ssize(whole));
    for (Index row = tokens.begin + start.unchanged[i]; row < tokens.end; ++row) whole.push_back(row);
    lasts.push_back(std::ssize(whole) - 1);
  }
  const Tensor rows = to_tensor(whole, device);
  start.stream = pass_.streams[site.layer].index_select(0, rows);
  start.read_rows = to_tensor(lasts, device);

  const Hook hook = hook_of(site);
  const Tensor donated = donated_.at(hook).index_select(0, rows);
  const auto patch = [&](const Tensor& values) {
    if (is_stream) {
      const Tensor patched_rows = to_tensor(firsts, device);
      values.index_copy_(0, patched_rows, donated.index_select(0, patched_rows));
      return;
    }
    const Index parts =
        site.kind == PatchSite::Kind::head ? model_->architecture().blocks[site.layer].mixer_heads() : 1;
    values.chunk(parts, 1)[site.place].copy_(donated.chunk(parts, 1)[site.place]);
  };
  Tape unused;
  return to_vector<float>(model_->repeat(pass_, start, {{hook, patch}}, &unused).values);
}

}  // namespace mechgraph

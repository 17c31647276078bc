#include "features/training/settings.hpp"

#include <fmt/ranges.h>

#include "base/strings.hpp"
#include "engine/codes/codes.hpp"
#include "io/set_file.hpp"

namespace mechgraph {
namespace {

/// Far above any sparse code, and low enough that 64,128 is not taken for one number.
constexpr Index max_k = 16'000;

}  // namespace

Options TrainerSettings::options() {
  // `TrainSettings` has lists in place of the first three, with their help.
  return {text_option("train.kind", kind, ""),
          integer_option("train.latents", latents, 1, max_features, ""),
          integer_option("train.k", k, 1, max_features, ""),
          integer_option("train.batch", batch, 1, 1 << 20, "tokens per step, over all ranks"),
          integer_option("train.min-steps", min_steps, 1, 1 << 20,
                         "the batch shrinks, down to 16 tokens, where a short corpus would give fewer steps"),
          number_option("train.learning-rate", learning_rate, 0, 1, "Adam's peak rate"),
          integer_option("train.passes", passes, 1, 10'000, "passes over the corpus"),
          integer_option("train.buffer-tokens", buffer_tokens, 1, Index{1} << 32,
                         "activations that a rank holds and shuffles; a corpus that fits is run only once"),
          flag_option("train.skip", skip, "give a transcoder a linear map from its input to its output too")};
}

Index TrainerSettings::batch_for(Index tokens) const {
  constexpr Index least_batch = 16;
  return min_steps == 1 ? batch : std::min(batch, std::max(tokens * passes / min_steps, least_batch));
}

Options TrainSettings::options() {
  const Option hook = texts_option("sae.hook", hooks,
                                   "where the dictionary reads the model, such as blocks.6.hook_resid_pre. Several, or "
                                   "a range such as 'blocks.{0..11}.hook_resid_post', make a set");
  const Options lists{
      choices_option(
          "train.kind", kinds, {"topk", "batchtopk", "matryoshka"},
          "topk, batchtopk or matryoshka; several make a set. The default is topk, and for a transcoder batchtopk"),
      integers_option("train.latents", widths, 1, max_features, "the number of features; several make a set"),
      integers_option("train.k", ks, 1, max_k, "features that are active at a token; several make a set")};
  return join({{seed_option(seed)},
               compute.options(),
               model.options(),
               replaced(input.options(), {hook}),
               corpus.options(),
               replaced(trainer.options(), lists),
               {integer_option("train.loss-tokens", loss_tokens, 0, 100'000,
                               "held-out tokens on which the whole model runs, for the loss recovered; 0 for none"),
                integer_option("checkpoint-steps", checkpoint_steps, 1, 1 << 30, "save this often")}});
}

Options TrainSettings::method_options() {
  return join({{seed_option(seed), compute.precision_option()}, input.options(), trainer.options()});
}

std::vector<std::string> TrainSettings::each_hook() const {
  std::vector<std::string> all;
  for (const std::string& hook : hooks) {
    const std::size_t open = hook.find('{');
    if (open == std::string::npos) {
      all.push_back(hook);
      continue;
    }
    const std::size_t dots = std::min(hook.find("..", open), hook.size());
    const std::size_t close = hook.find('}', dots);
    const Index first = parse_integer(trim(hook.substr(open + 1, dots - open - 1))).value_or(-1);
    const Index last =
        close == std::string::npos ? -1 : parse_integer(trim(hook.substr(dots + 2, close - dots - 2))).value_or(-1);
    if (first < 0 || last < first)
      bad_input("sae.hook is \"{}\", but a range must rise from 0 or more, as in blocks.{{0..11}}.hook_resid_post",
                hook);
    require_set_size(std::min<Index>(last - first, Index{1} << 40) + 1 + std::ssize(all));
    for (Index step = 0; step <= last - first; ++step)
      all.push_back(fmt::format("{}{}{}", hook.substr(0, open), first + step, hook.substr(close + 1)));
  }
  require_set_size(std::ssize(all));
  return all;
}

std::vector<TrainerSettings> TrainSettings::each_trainer() const {
  const bool is_transcoder = !input.output_hook.empty();
  if (is_transcoder && std::ranges::count(kinds, "topk") > 0)
    bad_input("train.kind is topk, but SAELens has no such transcoder. Take batchtopk or matryoshka");
  require_set_size(std::max<Index>(std::ssize(kinds), 1) * std::ssize(widths) * std::ssize(ks));
  std::vector<TrainerSettings> all;
  for (const std::string& kind :
       kinds.empty() ? std::vector<std::string>{is_transcoder ? "batchtopk" : "topk"} : kinds) {
    for (const Index width : widths) {
      for (const Index k : ks) {
        if (k > width) bad_input("train.k ({}) is above train.latents ({})", k, width);
        TrainerSettings& member = all.emplace_back(trainer);
        std::tie(member.kind, member.latents, member.k) = std::tie(kind, width, k);
      }
    }
  }
  return all;
}

std::string TrainSettings::member_name(const std::string& hook, const TrainerSettings& member) const {
  std::vector<std::string> parts;
  if (hooks.size() > 1 || each_hook() != hooks) parts.push_back(hook);
  if (kinds.size() > 1) parts.push_back(member.kind);
  if (widths.size() > 1) parts.push_back(fmt::format("width{}", member.latents));
  if (ks.size() > 1) parts.push_back(fmt::format("k{}", member.k));
  return fmt::to_string(fmt::join(parts, "-"));
}

}  // namespace mechgraph

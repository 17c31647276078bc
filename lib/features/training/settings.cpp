#include "features/training/settings.hpp"

#include "base/strings.hpp"
#include "engine/codes/codes.hpp"
#include "io/set_file.hpp"

namespace mechgraph {

Options TrainerSettings::options() {
  return {integer_option("train.latents", latents, 1, max_features, "the number of features"),
          integer_option("train.k", k, 1, max_features, "features that are active at each token"),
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
  return join({{seed_option(seed)},
               compute.options(),
               model.options(),
               replaced(input.options(), {hook}),
               corpus.options(),
               trainer.options(),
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

}  // namespace mechgraph

#include "effects/pipeline/task_feature_settings.hpp"

#include "circuits/pipeline/experiment.hpp"

namespace mechgraph {

Options TaskFeatureSettings::effect_options() {
  return join({task.options(),
               prompts.options("train"),
               {enum_option("ablation", ablation, ablation_names,
                            "what replaces a feature: interchange (its value on the corrupt prompt), mean or zero"),
                enum_option("method", method, {"integrated-gradients", "attribution-patching"},
                            "integrated-gradients, or attribution-patching, which is rougher and takes one pass"),
                integer_option("steps", steps, 1, 1000, "points of integration")}});
}

Options TaskFeatureSettings::options() {
  return join(
      {effect_options(),
       {texts_option("ablate", ablate, "measure the true effect of these together, as DICTIONARY:12,34,family:5,error"),
        integer_option("ablate.top", ablate_top, 0, listed_terms,
                       "and that of this number of the top features, and of the top families"),
        flag_option("curve", curve, "measure the faithfulness and completeness of the top features"),
        enum_option("curve.ablation", curve_ablation, ablation_names,
                    "what replaces the others: mean, interchange or zero"),
        integer_option(
            "curve.first-block", curve_first_block, 0, 1 << 20, "auto",
            "the blocks before it stay intact; auto is the first third, or none if the rest carries too little"),
        integer_option("curve.prompts", curve_prompts, 1, 1 << 24, "test prompts to measure it on"),
        flag_option("any-model", any_model, "accept dictionaries of a model of the same shape but with other weights")},
       dictionaries.options(),
       model.options(),
       compute.options()});
}

}  // namespace mechgraph

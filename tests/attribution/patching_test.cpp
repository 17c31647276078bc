#include "engine/effects/patching.hpp"

#include "attribution/dense_dictionary.hpp"
#include "engine/self_check/random_model.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/plain_model.hpp"

namespace mechgraph {
namespace {

class Patching : public testing::TestWithParam<SmallModel> {
 protected:
  /// Two whole passes of one prompt.
  double plain_patched(const Prompt& prompt, const PatchSite& site) const {
    std::map<Hook, Tensor> donated;
    plain.run(prompt.tokens, [&](Hook hook, const Tensor& x) { return donated[hook] = x; });
    const Tensor stream = plain.run(prompt.corrupt, [&](Hook hook, const Tensor& x) {
      if (hook.layer != site.layer) return x;
      if (site.kind == PatchSite::Kind::mlp && hook.point == Hook::Point::mlp_out) return donated.at(hook);
      if (site.kind == PatchSite::Kind::stream && hook.point == Hook::Point::resid_pre)
        x[site.place].copy_(donated.at(hook)[site.place]);
      if (site.kind == PatchSite::Kind::head && hook.point == Hook::Point::z) {
        const Index width = x.size(1) / model.blocks[site.layer].mixer_heads();
        x.narrow(1, site.place * width, width).copy_(donated.at(hook).narrow(1, site.place * width, width));
      }
      return x;
    });
    return plain.logit(stream, prompt.good).sub(plain.logit(stream, prompt.bad)).item<double>();
  }

  const Architecture model = small_architecture(GetParam(), 48, 4);
  const Checkpoint checkpoint = random_checkpoint(model);
  const PlainModel plain{checkpoint};
};

TEST_P(Patching, EverySiteIsThatOfThePlainModel) {
  std::vector<PatchSite> sites;
  for (Index layer = 0; layer < model.layers(); ++layer) {
    sites.push_back({PatchSite::Kind::mlp, layer});
    for (const Index position : {0, 1, 2}) sites.push_back({PatchSite::Kind::stream, layer, position});
    for (const Index head : {Index{0}, model.blocks[layer].mixer_heads() - 1})
      sites.push_back({PatchSite::Kind::head, layer, head});
  }
  for (const Device& device : devices()) {
    PromptModel prompt_model(checkpoint, {}, device, Passes::forward);
    BatchPatching batch(prompt_model, paired_prompts);
    for (const PatchSite& site : sites) {
      const std::vector<float> patched = batch.patched(site);
      for (std::size_t i = 0; i < paired_prompts.size(); ++i) {
        EXPECT_NEAR(patched[i], plain_patched(paired_prompts[i], site), 1e-4)
            << static_cast<int>(site.kind) << " " << site.layer << " " << site.place << " " << i;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Patching,
                         testing::Values(SmallModel::gpt2, SmallModel::gpt_neox, SmallModel::gemma2,
                                         SmallModel::gpt_oss, SmallModel::qwen3_5, SmallModel::gemma4_small));

}  // namespace
}  // namespace mechgraph

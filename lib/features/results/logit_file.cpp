#include "features/results/logit_file.hpp"

#include "job/storage/hdf5_writer.hpp"

namespace mechgraph {

void write_logits(const Communicator& comm, const Target& target, const std::vector<FeatureId>& features,
                  const ExtremeLogits& logits, const std::string& fingerprint) {
  Hdf5Writer file(comm, target, logits_format);
  file.write("feature_ids", features);
  for (const auto& [side, effects] : {std::pair{"top", &logits.top}, {"bottom", &logits.bottom}}) {
    file.write(std::string(side) + "_tokens", effects->tokens, logits.per_feature);
    file.write(std::string(side) + "_values", effects->values, logits.per_feature);
  }
  file.set_attribute("fingerprint", fingerprint);
  file.commit();
}

std::optional<ExtremeLogits> read_logits(const Path& path, Range rows) {
  if (!std::filesystem::exists(path)) return std::nullopt;
  const Hdf5Reader file(path, logits_format);
  const Index width = file.shape("top_tokens").back();
  const auto read = [&](const std::string& side) {
    TokenEffects effects{file.read<TokenId>(side + "_tokens", rows), file.read<float>(side + "_values", rows)};
    if (std::ssize(effects.tokens) != rows.size() * width || effects.values.size() != effects.tokens.size())
      file.refuse_as_damaged();
    return effects;
  };
  return ExtremeLogits{width, read("top"), read("bottom")};
}

}  // namespace mechgraph

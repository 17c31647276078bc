#include "features/results/lens_file.hpp"

#include "base/strings.hpp"
#include "features/results/fingerprints.hpp"
#include "io/hash.hpp"
#include "job/migrate/results.hpp"

namespace mechgraph {

Document lens_document(const LensTrial& trial) {
  Table table{{"lens", "correlation", "with another feature's effect", "top ten found"}};
  for (const auto& [name, scores] : {std::pair{"logit", trial.logit}, {"Jacobian", trial.jacobian}})
    table.push_back({name, figure(scores.correlation), figure(scores.shuffled), percentage(scores.top_ten)});
  return Document()
      .text(fmt::format(
          "How well each lens predicts what ablating a feature of {} does to the logits, over {} features:", trial.hook,
          with_commas(trial.features)))
      .table(table)
      .text(fmt::format("The difference has a standard error of {}. \"Promotes\" uses the {} lens.",
                        figure(trial.standard_error), trial.better == "jacobian" ? "Jacobian" : "logit"));
}

std::string lens_identity(const RunInputs& inputs, const std::string& checksum) {
  return sha256(inputs.are_known() ? inputs.model.sha256 + inputs.dictionary.sha256 + inputs.hook : checksum);
}

std::optional<LensFile> LensFile::open(const RunFolder& folder, const std::string& identity) {
  if (!std::filesystem::exists(folder.lens_trial())) return std::nullopt;
  auto trial = read_result<LensTrial>(folder.lens_trial());
  if (trial.identity != identity || stored_fingerprint(folder.lens(), lens_format) != trial.lens_fingerprint)
    return std::nullopt;
  return LensFile(folder.lens(), std::move(trial));
}

std::optional<LensFile> LensFile::open_if_better(const RunFolder& folder, const std::string& identity) {
  std::optional<LensFile> lens = open(folder, identity);
  if (lens && lens->trial().better != "jacobian") lens.reset();
  return lens;
}

std::vector<float> LensFile::read(const std::string& dataset, const Shape& shape) const {
  if (file_.shape(dataset) != shape) file_.refuse_as_damaged();
  return file_.read<float>(dataset);
}

}  // namespace mechgraph

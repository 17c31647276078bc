#pragma once

#include "engine/model/jacobian.hpp"
#include "features/activations/reader.hpp"
#include "job/cost/job_cost.hpp"
#include "job/output.hpp"
#include "load/models/pretrained.hpp"

namespace mechgraph {

/// The mean Jacobians of some hooks over some texts. Each rank computes its share of every matrix's rows, on all texts.
class LensFit {
 public:
  LensFit(PretrainedModel model, std::vector<Hook> hooks, Ragged<TokenId> texts, Precision precision);

  /// Up to `count` stretches of a run's text, drawn by the seed, each of up to 128 tokens with its BOS.
  static Ragged<TokenId> draw_texts(ActivationReader& activations, const Architecture& model, bool prepends_bos,
                                    Index count, Index seed);

  const std::string& fingerprint() const { return fingerprint_; }
  Index texts() const { return texts_.rows(); }

  /// lens.h5 in that output. The first stage that is made does the work, and saves its progress in its own folder.
  Stage stage(Output& out, const Device& device);
  /// Refuses a model that does not fit. `files` is how many copies are written.
  Work work(const Machine& machine, Index files) const;

 private:
  /// The rows that one backward pass takes. Refuses a model that does not fit.
  Index targets_at_once(const Device& device, Index threads) const;
  /// The dataset of the centre at this place.
  std::string centre_name(std::size_t place) const;
  /// Collective.
  void add_all_texts(Output& out, const Device& device);
  void write(const Communicator& comm, const Target& target) const;

  PretrainedModel model_;
  std::vector<Hook> hooks_;
  Ragged<TokenId> texts_;
  std::string fingerprint_;
  /// The mean over the texts that are done, with this rank's rows of the matrices.
  TextJacobians mean_;
  Index done_ = 0;
};

}  // namespace mechgraph

#pragma once

#include "circuits/pipeline/evaluate.hpp"
#include "command.hpp"

namespace mechgraph {

/// A command whose operands are circuit files, which it runs in the model.
class ScoringCommand : public Command {
 public:
  Options options() final { return join({own_options(), settings_.options()}); }

  Result run(const Job& job) final {
    GivenCircuits given = open(job, job.use_device(settings_.experiment.compute));
    return score(job, given);
  }

  Submission plan(const Job& job, const Site& /*site*/, const BatchJob& whole) final {
    open(job, {});
    return {{"."}, 0, {whole}};
  }

 protected:
  virtual Options own_options() = 0;
  /// Collective.
  virtual Result score(const Job& job, GivenCircuits& given) = 0;

  GivenSettings& settings() { return settings_; }

 private:
  GivenCircuits open(const Job& job, const Device& device) const {
    return {job.comm, device, {job.operands.begin(), job.operands.end()}, settings_};
  }

  GivenSettings settings_;
};

}  // namespace mechgraph

#include "features/documents/document_export.hpp"

#include <bit>

#include "base/memory.hpp"
#include "base/progress.hpp"
#include "features/documents/pooling.hpp"
#include "io/npz.hpp"

namespace mechgraph {
namespace {

float entry_of(const Pooled& pooled, Pooling pooling, Index tokens) {
  if (pooling == Pooling::max) return pooled.peak;
  if (pooling == Pooling::count) return static_cast<float>(pooled.count);
  return pooling == Pooling::sum ? pooled.sum : pooled.sum / static_cast<float>(tokens);
}

/// Puts the entries of a row in order by one pass over a bit for each feature, which is faster than sorting them.
class RowSorter {
 public:
  explicit RowSorter(Index features) : values_(features), bits_(ceil_div(features, 64)) {}

  void add(FeatureId feature, float value) {
    values_[feature] = value;
    bits_[feature / 64] |= std::uint64_t{1} << (feature % 64);
  }
  void move_to(GrowingNpy<FeatureId>& features, GrowingNpy<float>& values) {
    for (std::size_t word = 0; word < bits_.size(); ++word) {
      for (std::uint64_t bits = std::exchange(bits_[word], 0); bits != 0; bits &= bits - 1) {
        const auto feature = static_cast<FeatureId>(64 * word + std::countr_zero(bits));
        features.push_back(feature);
        values.push_back(values_[feature]);
      }
    }
  }

 private:
  std::vector<float> values_;
  std::vector<std::uint64_t> bits_;
};

void add_labels(const StoredDocuments& stored, NpzArrays& arrays) {
  for (std::size_t field = 0; field < stored.table.fields.size(); ++field) {
    std::vector<std::string_view> values(stored.count());
    for (Index document = 0; document < stored.count(); ++document) {
      if (const std::int32_t id = stored.labels(document)[field]; id >= 0)
        values[document] = stored.table.labels[id].value;
    }
    arrays["label." + stored.table.fields[field]] = npy_texts(values);
  }
}

}  // namespace

Option pooling_option(Pooling& pooling) {
  return enum_option("pool", pooling, {"max", "sum", "mean", "count"},
                     "a feature's entry for a document: the max, sum, mean or count of its activations there");
}

ExportedDocuments export_documents(const Path& run, Pooling pooling, const Destination& out) {
  const Communicator self = Communicator::self();
  const StoredDocuments stored(self, run);
  OwnFile file(out, "mechgraph.documents", stored.texts());
  const Index width = stored.activations.manifest().d_sae;
  const Budget room{memory_left(), "the memory that is left"};
  DocumentPooler pooler(stored, {0, stored.count()});
  RowSorter row(width);
  GrowingNpy<FeatureId> indices;
  GrowingNpy<float> data;
  std::vector<Index> offsets{0};
  std::vector<Index> lengths;
  Progress progress("export", "documents", stored.count());
  for (Index document = 0; document < stored.count(); progress.update(++document)) {
    lengths.push_back(stored.positions(document).size());
    for (const Pooled& pooled : pooler.next()) row.add(pooled.feature, entry_of(pooled, pooling, lengths.back()));
    row.move_to(indices, data);
    offsets.push_back(data.size());
    room.less(data.size() * Index{sizeof(Activation)}, "the matrix, which is written in one piece");
  }
  pooler.verify(self);
  NpzArrays arrays{{"format", npy_text("csr")},
                   {"shape", npy_vector<Index>({stored.count(), width})},
                   {"indptr", npy_vector(offsets)},
                   {"document", npy_vector(stored.sources.numbers)},
                   {"tokens", npy_vector(lengths)}};
  arrays["indices"] = std::move(indices).finish();
  arrays["data"] = std::move(data).finish();
  add_labels(stored, arrays);
  write_npz(file.target(), arrays);
  return {stored.count(), width, offsets.back(), stored.table.fields, out.folder};
}

}  // namespace mechgraph

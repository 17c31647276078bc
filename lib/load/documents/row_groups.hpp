#pragma once

#include <arrow/type_fwd.h>

#include "load/documents/columnar_file.hpp"
#include "load/documents/layout.hpp"

namespace mechgraph {

/// A file of Parquet or Arrow as groups of rows, each of which can be read alone: Parquet's row groups, the batches of
/// an Arrow file, or the whole of an Arrow stream. Whatever the libraries object to is an InputError.
class RowGroups {
 public:
  struct Group {
    Index bytes;
    /// 0 where the file does not say.
    Index rows = 0;
  };

  static std::unique_ptr<RowGroups> open(const Path& path, ColumnarFormat format);
  virtual ~RowGroups() = default;

  virtual const arrow::Schema& schema() const = 0;
  virtual std::vector<Group> groups() const = 0;
  /// Picks the fields that the batches must have. Call it before `start`.
  virtual void select(const std::vector<FieldPath>& fields) = 0;
  virtual void start(Index group) = 0;
  /// Null at the group's end.
  virtual std::shared_ptr<arrow::RecordBatch> next_batch() = 0;
};

}  // namespace mechgraph

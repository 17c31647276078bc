#include "load/documents/columnar_file.hpp"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <fmt/ranges.h>

#include <map>

#include "load/documents/arrow_cells.hpp"
#include "load/documents/record.hpp"
#include "load/documents/row_groups.hpp"

namespace mechgraph {
namespace {

/// A position is a group's number times this, plus a row within the group.
constexpr Index group_stride = Index{1} << 36;

/// `datasets` gives -1 to a row without a label.
void name_class(Json& value, const std::vector<std::string>& names) {
  if (names.empty() || !value.is_number_integer()) return;
  const auto number = value.get<Index>();
  if (number < std::ssize(names)) value = number < 0 ? Json() : Json(names[number]);
}

class ColumnarFile : public DocumentFile {
 public:
  ColumnarFile(const Path& path, ColumnarFormat format, const DocumentOptions& options)
      : name_(path), options_(&options), source_(RowGroups::open(path, format)) {
    layout_ = require_layout(record_like(source_->schema(), name_), options, name_);
    fields_ = layout_.fields();
    is_plain_text_ = layout_.is_plain_text();
    for (const std::optional<FieldPath>& field : layout_.labels) {
      if (field) class_names_[*field] = class_names(source_->schema(), *field);
    }
    source_->select(fields_);
    groups_ = source_->groups();
  }

  bool is_packed() const override { return true; }
  Index position() const override { return group_ * group_stride + row_; }

  std::vector<FilePart> parts(Index bytes) const override {
    std::vector<FilePart> all{{whole_file, 0}};
    for (Index group = 0; group < std::ssize(groups_); ++group) {
      if (all.back().bytes >= bytes) {
        all.back().positions.end = group * group_stride;
        all.push_back({{group * group_stride, whole_file.end}, 0});
      }
      all.back().bytes += groups_[group].bytes;
    }
    return all;
  }

  void seek(Index position) override {
    if (position / group_stride != group_ || position % group_stride < batch_.begin) enter(position / group_stride);
    row_ = position % group_stride;
  }

  std::optional<CorpusDocument> next(Index end) override {
    while (position() < end && group_ < std::ssize(groups_)) {
      if (row_ < batch_.end) return read_row(row_++);
      if (!load_batch()) enter(group_ + 1);
    }
    return std::nullopt;
  }

 private:
  void enter(Index group) {
    group_ = group;
    row_ = 0;
    batch_ = {};
    is_started_ = false;
  }

  bool load_batch() {
    columns_.clear();
    if (!std::exchange(is_started_, true)) source_->start(group_);
    const std::shared_ptr<arrow::RecordBatch> batch = source_->next_batch();
    if (!batch) return false;
    batch_ = {batch_.end, batch_.end + batch->num_rows()};
    for (const FieldPath& field : fields_) columns_.push_back(column_at(*batch, field));
    return true;
  }

  CorpusDocument read_row(Index row) {
    const Index at = row - batch_.begin;
    if (const auto text = string_cell(*columns_.front(), at); text && is_plain_text_ && is_valid_cell(*text)) {
      return {.text = std::string(*text), .is_from_field = true};
    }
    const std::string where = place_of(row);
    Json record;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      Json* value = &record;
      for (const std::string& key : fields_[i]) value = &(*value)[key];
      *value = cell_as_json(*columns_[i], at, where);
    }
    for (const auto& [field, names] : class_names_) name_class(value_at(record, field), names);
    return document_in(record, layout_, *options_, where);
  }

  /// Names a row for errors, counting from 1.
  std::string place_of(Index row) {
    const std::string column = fmt::to_string(fmt::join(fields_.front(), "."));
    if (group_ > 0 && groups_[group_].rows == 0)
      return fmt::format("{}, batch {}, row {}, column {}", name_, group_ + 1, row + 1, column);
    while (std::ssize(first_rows_) <= group_)
      first_rows_.push_back(first_rows_.back() + groups_[first_rows_.size() - 1].rows);
    return fmt::format("{}, row {}, column {}", name_, first_rows_[group_] + row + 1, column);
  }

  std::string name_;
  const DocumentOptions* options_;
  std::unique_ptr<RowGroups> source_;
  RecordLayout layout_;
  std::vector<FieldPath> fields_;
  std::map<FieldPath, std::vector<std::string>> class_names_;
  bool is_plain_text_;
  std::vector<RowGroups::Group> groups_;
  std::vector<Index> first_rows_{0};

  Index group_ = 0;
  bool is_started_ = false;
  Index row_ = 0;
  /// The rows of the group that `columns_` hold.
  Range batch_;
  std::vector<std::shared_ptr<arrow::Array>> columns_;
};

}  // namespace

std::unique_ptr<DocumentFile> open_columnar(const Path& path, ColumnarFormat format, const DocumentOptions& options) {
  return std::make_unique<ColumnarFile>(path, format, options);
}

}  // namespace mechgraph

// Crop, resize, paste, border and colour conversion. Every call is a list of edits on a stream.
#include <optional>

#include "api/acl/dvpp/channel.h"
#include "api/acl/dvpp/chip.h"
#include "api/acl/dvpp/configs.h"
#include "api/acl/dvpp/fields.h"
#include "api/acl/dvpp/picture_desc.h"
#include "base/arithmetic.h"
#include "runtime/stream.h"

using namespace jumar;
using namespace jumar::api;

namespace {

// What a call says about one output. A part that the function takes must not be null.
struct Parts {
  std::optional<const acldvppRoiConfig*> crop;
  std::optional<const acldvppRoiConfig*> paste;
  std::optional<const acldvppBorderConfig*> border;
  std::optional<const acldvppResizeConfig*> resize;
};

// The same for a batch, with an entry for each output.
struct BatchParts {
  acldvppRoiConfig** crops;
  std::optional<acldvppRoiConfig**> pastes;
  std::optional<acldvppBorderConfig**> borders;
  std::optional<const acldvppResizeConfig*> resize;

  Parts at(size_t index) const {
    Parts parts{.crop = not_null(crops, "cropAreas")[index], .resize = resize};
    if (pastes) parts.paste = not_null(*pastes, "pasteAreas")[index];
    if (borders) parts.border = not_null(*borders, "borderCfgs")[index];
    return parts;
  }
};

class EditList {
 public:
  EditList(const acldvppChannelDesc* channel, const char* call)
      : colours_(channel_for(channel, DVPP_CHNMODE_VPC).colours), task_{call} {}

  // `number` follows the nouns in messages.
  const media::Edit& add(const PictureDesc& input, const PictureDesc& output, const Parts& parts,
                         const std::string& number = "") {
    media::Edit edit{frame_of(input, "the input" + number), frame_of(output, "the output" + number)};
    edit.source.colours = edit.target.colours = colours_;
    if (parts.crop) {
      const std::string what = "the crop area" + number;
      edit.from = described_by<RegionConfig>(*parts.crop).rectangle(what);
      media::check_region(edit.from, edit.source.size, what);
    }
    const std::string what = (parts.paste ? "the paste area" : "the area inside the border") + number;
    if (parts.paste) edit.to = described_by<RegionConfig>(*parts.paste).rectangle(what);
    if (parts.border) {
      const auto& config = described_by<BorderConfig>(*parts.border);
      edit.to = config.inside(edit.target.size);
      edit.border = config.border();
    }
    media::check_target_region(edit.target, edit.to, what);
    if (parts.resize) edit.interpolation = described_by<ResizeConfig>(*parts.resize).interpolation();
    check_chip_edits(edit, strides_of(input), strides_of(output), parts.crop.has_value());

    task_.buffers.push_back(used_buffer(input));
    task_.outputs.push_back(used_buffer(output));
    return edits_.emplace_back(edit);
  }

  void enqueue(aclrtStream stream) {
    task_.run = [edits = std::move(edits_)] { media::apply(edits); };
    runtime::enqueue(to_handle(stream), std::move(task_));
  }

 private:
  media::ColourSpace colours_;
  runtime::Task task_;
  std::vector<media::Edit> edits_;
};

aclError edit_one(const acldvppChannelDesc* channel, const acldvppPicDesc* input, const acldvppPicDesc* output,
                  const Parts& parts, aclrtStream stream, const char* call = __builtin_FUNCTION()) {
  const auto body = [&] {
    EditList edits(channel, call);
    edits.add(described_by<PictureDesc>(input), described_by<PictureDesc>(output), parts);
    edits.enqueue(stream);
  };
  return guard(body, LogLevel::error, call);
}

aclError edit_batch(const acldvppChannelDesc* channel, const acldvppBatchPicDesc* input_batch, const uint32_t* counts,
                    uint32_t size, const acldvppBatchPicDesc* output_batch, const BatchParts& parts, aclrtStream stream,
                    const char* call = __builtin_FUNCTION()) {
  const auto body = [&] {
    EditList edits(channel, call);
    const auto& inputs = described_by<BatchDesc>(input_batch).pictures;
    const auto& outputs = described_by<BatchDesc>(output_batch).pictures;
    require(size >= 1 && size <= inputs.size(), "size is {}, but the batch has {} inputs", size, inputs.size());
    size_t total = 0;
    for (const uint32_t count : std::span(not_null(counts, "roiNums"), size)) total += count;
    require(total >= 1 && total <= outputs.size(), "roiNums add up to {}, but the batch has {} outputs", total,
            outputs.size());
    for (size_t input = 0, output = 0; input < size; ++input) {
      for (const size_t end = output + counts[input]; output < end; ++output) {
        edits.add(PictureDescs::borrow(inputs[input]), PictureDescs::borrow(outputs[output]), parts.at(output),
                  fmt::format(" of region {}", output));
      }
    }
    edits.enqueue(stream);
  };
  return guard(body, LogLevel::error, call);
}

void check_not_resized(const media::Edit& edit, std::string_view what) {
  require(edit.from.size == edit.to.size, "the input is {}x{}, but {} is {}x{}", edit.from.size.width,
          edit.from.size.height, what, edit.to.size.width, edit.to.size.height);
}

// Gives an output without a size that of the input.
PictureDesc sized_like(PictureDesc output, const PictureDesc& input) {
  if (output.width != 0 || output.height != 0) return output;
  output.width = input.width;
  output.height = input.height;
  const media::Strides strides =
      media::tight_strides(to_pixel_format(output.format), {round_up(input.width, 16), round_up(input.height, 2)});
  if (output.width_stride == 0) output.width_stride = strides.row_bytes;
  if (output.height_stride == 0) output.height_stride = strides.rows;
  return output;
}

}  // namespace

aclError acldvppVpcResizeAsync(acldvppChannelDesc* channel, acldvppPicDesc* input, acldvppPicDesc* output,
                               acldvppResizeConfig* resize, aclrtStream stream) {
  return edit_one(channel, input, output, {.resize = resize}, stream);
}

aclError acldvppVpcCropAsync(acldvppChannelDesc* channel, acldvppPicDesc* input, acldvppPicDesc* output,
                             acldvppRoiConfig* crop, aclrtStream stream) {
  return edit_one(channel, input, output, {.crop = crop}, stream);
}

aclError acldvppVpcCropResizeAsync(acldvppChannelDesc* channel, acldvppPicDesc* input, acldvppPicDesc* output,
                                   acldvppRoiConfig* crop, acldvppResizeConfig* resize, aclrtStream stream) {
  return edit_one(channel, input, output, {.crop = crop, .resize = resize}, stream);
}

aclError acldvppVpcCropAndPasteAsync(acldvppChannelDesc* channel, acldvppPicDesc* input, acldvppPicDesc* output,
                                     acldvppRoiConfig* crop, acldvppRoiConfig* paste, aclrtStream stream) {
  return edit_one(channel, input, output, {.crop = crop, .paste = paste}, stream);
}

aclError acldvppVpcCropResizePasteAsync(acldvppChannelDesc* channel, acldvppPicDesc* input, acldvppPicDesc* output,
                                        acldvppRoiConfig* crop, acldvppRoiConfig* paste, acldvppResizeConfig* resize,
                                        aclrtStream stream) {
  return edit_one(channel, input, output, {.crop = crop, .paste = paste, .resize = resize}, stream);
}

aclError acldvppVpcConvertColorAsync(acldvppChannelDesc* channel, acldvppPicDesc* input, acldvppPicDesc* output,
                                     aclrtStream stream) {
  return guard([&] {
    EditList edits(channel, "acldvppVpcConvertColorAsync");
    const auto& source = described_by<PictureDesc>(input);
    const PictureDesc target = sized_like(described_by<PictureDesc>(output), source);
    check_not_resized(edits.add(source, target, {}), "the output");
    edits.enqueue(stream);
    described_by<PictureDesc>(output) = target;
  });
}

aclError acldvppVpcMakeBorderAsync(const acldvppChannelDesc* channel, const acldvppPicDesc* input,
                                   acldvppPicDesc* output, const acldvppBorderConfig* border, aclrtStream stream) {
  return guard([&] {
    EditList edits(channel, "acldvppVpcMakeBorderAsync");
    check_not_resized(
        edits.add(described_by<PictureDesc>(input), described_by<PictureDesc>(output), {.border = border}),
        "the output without its border");
    edits.enqueue(stream);
  });
}

aclError acldvppVpcBatchCropAsync(acldvppChannelDesc* channel, acldvppBatchPicDesc* inputs, uint32_t* counts,
                                  uint32_t size, acldvppBatchPicDesc* outputs, acldvppRoiConfig* crops[],
                                  aclrtStream stream) {
  return edit_batch(channel, inputs, counts, size, outputs, {.crops = crops}, stream);
}

aclError acldvppVpcBatchCropResizeAsync(acldvppChannelDesc* channel, acldvppBatchPicDesc* inputs, uint32_t* counts,
                                        uint32_t size, acldvppBatchPicDesc* outputs, acldvppRoiConfig* crops[],
                                        acldvppResizeConfig* resize, aclrtStream stream) {
  return edit_batch(channel, inputs, counts, size, outputs, {.crops = crops, .resize = resize}, stream);
}

aclError acldvppVpcBatchCropAndPasteAsync(acldvppChannelDesc* channel, acldvppBatchPicDesc* inputs, uint32_t* counts,
                                          uint32_t size, acldvppBatchPicDesc* outputs, acldvppRoiConfig* crops[],
                                          acldvppRoiConfig* pastes[], aclrtStream stream) {
  return edit_batch(channel, inputs, counts, size, outputs, {.crops = crops, .pastes = pastes}, stream);
}

aclError acldvppVpcBatchCropResizePasteAsync(acldvppChannelDesc* channel, acldvppBatchPicDesc* inputs, uint32_t* counts,
                                             uint32_t size, acldvppBatchPicDesc* outputs, acldvppRoiConfig* crops[],
                                             acldvppRoiConfig* pastes[], acldvppResizeConfig* resize,
                                             aclrtStream stream) {
  return edit_batch(channel, inputs, counts, size, outputs, {.crops = crops, .pastes = pastes, .resize = resize},
                    stream);
}

aclError acldvppVpcBatchCropResizeMakeBorderAsync(acldvppChannelDesc* channel, acldvppBatchPicDesc* inputs,
                                                  uint32_t* counts, uint32_t size, acldvppBatchPicDesc* outputs,
                                                  acldvppRoiConfig* crops[], acldvppBorderConfig* borders[],
                                                  acldvppResizeConfig* resize, aclrtStream stream) {
  return edit_batch(channel, inputs, counts, size, outputs, {.crops = crops, .borders = borders, .resize = resize},
                    stream);
}

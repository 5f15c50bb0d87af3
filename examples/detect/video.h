// An H.264 or H.265 video in, and an H.264 video with boxes out.
#pragma once

#include <string>

#include "detector.h"

void annotate_video(Detector& detector, const std::string& input, const std::string& output);

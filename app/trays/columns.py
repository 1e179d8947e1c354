"""The columns of a manifest whose rows are trays."""

PARTICIPANT = ["participant_id", "subject", "subject_id", "pid", "patient", "patient_id"]
TRAY_COLUMNS = {
    "before": ["before picture", "picture before", "before photo", "photo before"],
    "after": ["after picture", "picture after", "after photo", "photo after"],
    "day": ["date"],
    "need_kcal": ["kcal need", "energy_need_kcal", "energy_requirement_kcal", "kcal needed"],
    "need_protein_g": ["protein_need_g", "protein_requirement_g", "protein need", "need protein"],
    **{name: [] for name in ("before_depth", "after_depth", "focal_px", "depth_scale")},
    **{name: [] for name in ("plate_mm", "coin_mm")},
}
